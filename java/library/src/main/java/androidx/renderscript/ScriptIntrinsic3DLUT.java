package androidx.renderscript;

/** Replaces each colour by interpolating in a cube of colours. Alpha is kept. */
public class ScriptIntrinsic3DLUT extends ScriptIntrinsic {
    private ScriptIntrinsic3DLUT(RenderScript rs) {
        super(rs, "lut3d");
    }

    /** Makes an instance for {@code U8_4}. */
    public static ScriptIntrinsic3DLUT create(RenderScript rs, Element e) {
        requireOneOf(e, Element.U8_4(rs));
        return new ScriptIntrinsic3DLUT(rs);
    }

    /** Sets the cube, which has red along x, green along y and blue along z. It is not copied. */
    public void setLUT(Allocation lut) {
        if (lut.getType().getZ() == 0) {
            throw new RSIllegalArgumentException("The table needs three dimensions");
        }
        requireOneOf(lut.getElement(), Element.U8_4(rs));
        rs.run(() -> Native.setTable(handleFor(rs), lut.handleFor(rs)));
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

    @Override
    void launch(int slot, Allocation[] inputs, Allocation output, FieldPacker userData, int[] bounds) {
        run("lut3d", inputs, output, bounds);
    }
}
