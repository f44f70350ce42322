package androidx.renderscript;

/** A 3 x 3 convolution. Edges are clamped, and bytes are rounded and saturated. */
public final class ScriptIntrinsicConvolve3x3 extends ScriptIntrinsic {
    private ScriptIntrinsicConvolve3x3(RenderScript rs) {
        super(rs, "convolve3x3");
    }

    /** Makes a convolution that changes nothing, for one to four lanes of {@code U8} or {@code F32}. */
    public static ScriptIntrinsicConvolve3x3 create(RenderScript rs, Element e) {
        requireImageCell(e);
        return new ScriptIntrinsicConvolve3x3(rs);
    }

    /** Sets the image to read. */
    public void setInput(Allocation ain) {
        setVar(OPERAND, ain);
    }

    /** Sets the 9 weights, row by row from the top left. */
    public void setCoefficients(float[] v) {
        float[] weights = new float[9];
        System.arraycopy(v, 0, weights, 0, weights.length);
        setFloats("coefficients", weights);
    }

    /** Convolves the input into another allocation of its type. */
    public void forEach(Allocation aout) {
        forEach(aout, null);
    }

    /** The same, over some cells of the output. */
    public void forEach(Allocation aout, Script.LaunchOptions opt) {
        forEach(0, (Allocation) null, aout, null, opt);
    }

    /** Names the kernel for a script group. */
    public Script.KernelID getKernelID() {
        return kernel(0);
    }

    /** Names the input for a script group. */
    public Script.FieldID getFieldID_Input() {
        return createFieldID(OPERAND, null);
    }

    @Override
    void launch(int slot, Allocation[] inputs, Allocation output, FieldPacker userData, int[] bounds) {
        run("convolve", inputs, output, bounds);
    }
}
