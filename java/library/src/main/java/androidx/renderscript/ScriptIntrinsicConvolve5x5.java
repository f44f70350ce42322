package androidx.renderscript;

/** A 5 x 5 convolution. Edges are clamped, and bytes are rounded and saturated. */
public final class ScriptIntrinsicConvolve5x5 extends ImageIntrinsic {
    private ScriptIntrinsicConvolve5x5(RenderScript rs) {
        super(rs, "convolve5x5", "convolve");
    }

    /** Makes a convolution that takes the mean, for one to four lanes of {@code U8} or {@code F32}. */
    public static ScriptIntrinsicConvolve5x5 create(RenderScript rs, Element e) {
        requireImageCell(e);
        return new ScriptIntrinsicConvolve5x5(rs);
    }

    /** Sets the 25 weights, row by row from the top left. */
    public void setCoefficients(float[] v) {
        float[] weights = new float[25];
        System.arraycopy(v, 0, weights, 0, weights.length);
        setFloats("coefficients", weights);
    }
}
