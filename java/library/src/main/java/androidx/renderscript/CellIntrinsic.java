package androidx.renderscript;

/** An intrinsic that makes each cell from the same cell of its input. Android has no such class. */
public abstract class CellIntrinsic extends ScriptIntrinsic {
    CellIntrinsic(RenderScript rs, String name, String operation) {
        super(rs, name, operation);
    }

    /** Maps the input into the output. */
    public void forEach(Allocation ain, Allocation aout) {
        forEach(ain, aout, null);
    }

    /** The same, over some cells. */
    public void forEach(Allocation ain, Allocation aout, Script.LaunchOptions opt) {
        forEach(0, ain, aout, null, opt);
    }

    /** Names the kernel for a script group. */
    public Script.KernelID getKernelID() {
        return kernel(0);
    }
}
