package androidx.renderscript;

/** Converts YUV 4:2:0, with BT.601's limited range, to opaque RGBA. The input is a YUV type, or bytes of NV21. */
public class ScriptIntrinsicYuvToRGB extends ImageIntrinsic {
    private ScriptIntrinsicYuvToRGB(RenderScript rs) {
        super(rs, "yuv_to_rgb", "convert");
    }

    /** Makes an instance, which serves for every format. */
    public static ScriptIntrinsicYuvToRGB create(RenderScript rs, Element e) {
        return new ScriptIntrinsicYuvToRGB(rs);
    }
}
