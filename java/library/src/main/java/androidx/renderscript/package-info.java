/**
 * Android's RenderScript compute API, running on rsc: on a Vulkan GPU, or else on the processor's cores.
 *
 * <p>Start with {@link androidx.renderscript.RenderScript#create(android.content.Context)}. Any thread may make any
 * call, and the calls on one context take effect in the order in which they are made.
 */
package androidx.renderscript;
