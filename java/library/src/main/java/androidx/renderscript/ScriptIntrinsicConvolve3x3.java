package androidx.renderscript;

/** A 3 x 3 convolution. Edges are clamped, and bytes are rounded and saturated. */
public final class ScriptIntrinsicConvolve3x3 extends ImageIntrinsic {
    private ScriptIntrinsicConvolve3x3(RenderScript rs) {
        super(rs, "convolve3x3", "convolve");
    }

    /** Makes a convolution that changes nothing, for one to four lanes of {@code U8} or {@code F32}. */
    public static ScriptIntrinsicConvolve3x3 create(RenderScript rs, Element e) {
        requireImageCell(e);
        return new ScriptIntrinsicConvolve3x3(rs);
    }

    /** Sets the 9 weights, row by row from the top left. */
    public void setCoefficients(float[] v) {
        float[] weights = new float[9];
        System.arraycopy(v, 0, weights, 0, weights.length);
        setFloats("coefficients", weights);
    }
}
