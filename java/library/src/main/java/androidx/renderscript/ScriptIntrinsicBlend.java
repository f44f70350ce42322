package androidx.renderscript;

import java.util.Arrays;
import java.util.Locale;

/**
 * Blends a source {@code s}, the input, into a destination {@code d}, the output. Both are premultiplied
 * {@code uchar4}, in which 255 stands for 1.
 */
public class ScriptIntrinsicBlend extends ScriptIntrinsic {
    private enum Mode {
        CLEAR, SRC, DST, SRC_OVER, DST_OVER, SRC_IN, DST_IN, SRC_OUT, DST_OUT, SRC_ATOP, DST_ATOP, XOR, MULTIPLY, ADD,
        SUBTRACT
    }

    private ScriptIntrinsicBlend(RenderScript rs) {
        super(rs, "blend",
                Arrays.stream(Mode.values()).map(mode -> mode.name().toLowerCase(Locale.ROOT)).toArray(String[]::new));
    }

    /** Makes an instance, which serves for every mode. */
    public static ScriptIntrinsicBlend create(RenderScript rs, Element e) {
        return new ScriptIntrinsicBlend(rs);
    }

    /** Stores {@code 0}. */
    public void forEachClear(Allocation ain, Allocation aout) {
        forEachClear(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachClear(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.CLEAR.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDClear() {
        return kernel(Mode.CLEAR.ordinal());
    }

    /** Stores {@code s}. */
    public void forEachSrc(Allocation ain, Allocation aout) {
        forEachSrc(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachSrc(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.SRC.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDSrc() {
        return kernel(Mode.SRC.ordinal());
    }

    /** Stores {@code d}. */
    public void forEachDst(Allocation ain, Allocation aout) {
        forEachDst(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachDst(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.DST.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDDst() {
        return kernel(Mode.DST.ordinal());
    }

    /** Stores {@code s + d * (1 - s.a)}. */
    public void forEachSrcOver(Allocation ain, Allocation aout) {
        forEachSrcOver(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachSrcOver(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.SRC_OVER.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDSrcOver() {
        return kernel(Mode.SRC_OVER.ordinal());
    }

    /** Stores {@code d + s * (1 - d.a)}. */
    public void forEachDstOver(Allocation ain, Allocation aout) {
        forEachDstOver(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachDstOver(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.DST_OVER.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDDstOver() {
        return kernel(Mode.DST_OVER.ordinal());
    }

    /** Stores {@code s * d.a}. */
    public void forEachSrcIn(Allocation ain, Allocation aout) {
        forEachSrcIn(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachSrcIn(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.SRC_IN.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDSrcIn() {
        return kernel(Mode.SRC_IN.ordinal());
    }

    /** Stores {@code d * s.a}. */
    public void forEachDstIn(Allocation ain, Allocation aout) {
        forEachDstIn(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachDstIn(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.DST_IN.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDDstIn() {
        return kernel(Mode.DST_IN.ordinal());
    }

    /** Stores {@code s * (1 - d.a)}. */
    public void forEachSrcOut(Allocation ain, Allocation aout) {
        forEachSrcOut(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachSrcOut(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.SRC_OUT.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDSrcOut() {
        return kernel(Mode.SRC_OUT.ordinal());
    }

    /** Stores {@code d * (1 - s.a)}. */
    public void forEachDstOut(Allocation ain, Allocation aout) {
        forEachDstOut(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachDstOut(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.DST_OUT.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDDstOut() {
        return kernel(Mode.DST_OUT.ordinal());
    }

    /** Stores {@code s * d.a + d * (1 - s.a)}. */
    public void forEachSrcAtop(Allocation ain, Allocation aout) {
        forEachSrcAtop(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachSrcAtop(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.SRC_ATOP.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDSrcAtop() {
        return kernel(Mode.SRC_ATOP.ordinal());
    }

    /** Stores {@code d * s.a + s * (1 - d.a)}. */
    public void forEachDstAtop(Allocation ain, Allocation aout) {
        forEachDstAtop(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachDstAtop(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.DST_ATOP.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDDstAtop() {
        return kernel(Mode.DST_ATOP.ordinal());
    }

    /** Stores {@code s ^ d}. */
    public void forEachXor(Allocation ain, Allocation aout) {
        forEachXor(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachXor(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.XOR.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDXor() {
        return kernel(Mode.XOR.ordinal());
    }

    /** Stores {@code s * d}. */
    public void forEachMultiply(Allocation ain, Allocation aout) {
        forEachMultiply(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachMultiply(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.MULTIPLY.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDMultiply() {
        return kernel(Mode.MULTIPLY.ordinal());
    }

    /** Stores {@code min(s + d, 1)}. */
    public void forEachAdd(Allocation ain, Allocation aout) {
        forEachAdd(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachAdd(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.ADD.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDAdd() {
        return kernel(Mode.ADD.ordinal());
    }

    /** Stores {@code max(d - s, 0)}. */
    public void forEachSubtract(Allocation ain, Allocation aout) {
        forEachSubtract(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEachSubtract(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(Mode.SUBTRACT.ordinal(), ain, aout, null, opt);
    }

    /** Names that kernel for a script group. */
    public Script.KernelID getKernelIDSubtract() {
        return kernel(Mode.SUBTRACT.ordinal());
    }

    @Override
    void launch(int slot, Allocation[] inputs, Allocation output, FieldPacker userData, int[] bounds) {
        if (inputs == null || output == null) {
            throw new RSIllegalArgumentException("A blend needs an input and an output");
        }
        super.launch(slot, new Allocation[] {inputs[0], output}, output, userData, bounds);
    }
}
