package androidx.renderscript;

/** An intrinsic that may read any cell of the image that is set as its input. Android has no such class. */
public abstract class ImageIntrinsic extends ScriptIntrinsic {
    ImageIntrinsic(RenderScript rs, String name, String operation) {
        super(rs, name, operation);
    }

    /** Sets the image to read. */
    public void setInput(Allocation ain) {
        setVar(OPERAND, ain);
    }

    /** Fills the output from the input. */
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
}
