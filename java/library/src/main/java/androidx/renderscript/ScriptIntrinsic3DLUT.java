package androidx.renderscript;

/** Replaces each colour by interpolating in a cube of colours. Alpha is kept. */
public class ScriptIntrinsic3DLUT extends CellIntrinsic {
    private ScriptIntrinsic3DLUT(RenderScript rs) {
        super(rs, "lut3d", "lut3d");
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
}
