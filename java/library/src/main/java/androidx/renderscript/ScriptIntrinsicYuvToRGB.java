package androidx.renderscript;

/** Converts YUV 4:2:0, with BT.601's limited range, to opaque RGBA. The input is a YUV type, or bytes of NV21. */
public class ScriptIntrinsicYuvToRGB extends ScriptIntrinsic {
    private ScriptIntrinsicYuvToRGB(RenderScript rs) {
        super(rs, "yuv_to_rgb");
    }

    /** Makes an instance, which serves for every format. */
    public static ScriptIntrinsicYuvToRGB create(RenderScript rs, Element e) {
        return new ScriptIntrinsicYuvToRGB(rs);
    }

    /** Sets the image to read. */
    public void setInput(Allocation ain) {
        setVar(OPERAND, ain);
    }

    /** Converts the input into an image of {@code uchar4}. */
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
        run("convert", inputs, output, bounds);
    }
}
