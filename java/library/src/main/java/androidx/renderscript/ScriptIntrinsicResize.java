package androidx.renderscript;

/** Resamples an image with Catmull-Rom splines. */
public final class ScriptIntrinsicResize extends ScriptIntrinsic {
    private ScriptIntrinsicResize(RenderScript rs) {
        super(rs, "resize", "bicubic");
    }

    /** Makes an instance, which serves for every size. */
    public static ScriptIntrinsicResize create(RenderScript rs) {
        return new ScriptIntrinsicResize(rs);
    }

    /** Sets the image to read. */
    public void setInput(Allocation ain) {
        requireImageCell(ain.getElement());
        setVar(OPERAND, ain);
    }

    /** Resamples the input to the size of another allocation of its element. */
    public void forEach_bicubic(Allocation aout) {
        forEach_bicubic(aout, null);
    }

    /** The same, over some cells of the output. */
    public void forEach_bicubic(Allocation aout, Script.LaunchOptions opt) {
        forEach(0, (Allocation) null, aout, null, opt);
    }

    /** Names the kernel for a script group. */
    public Script.KernelID getKernelID_bicubic() {
        return kernel(0);
    }

    /** Names the input for a script group. */
    public Script.FieldID getFieldID_Input() {
        return createFieldID(OPERAND, null);
    }
}
