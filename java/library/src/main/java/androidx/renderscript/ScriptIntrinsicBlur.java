package androidx.renderscript;

/** A Gaussian blur whose deviation is {@code 0.4 * radius + 0.6}. Edges are clamped. It works in place too. */
public final class ScriptIntrinsicBlur extends ImageIntrinsic {
    private ScriptIntrinsicBlur(RenderScript rs) {
        super(rs, "blur", "blur");
    }

    /** Makes a blur of radius 5, for {@code U8} or {@code U8_4}. */
    public static ScriptIntrinsicBlur create(RenderScript rs, Element e) {
        requireOneOf(e, Element.U8(rs), Element.U8_4(rs));
        return new ScriptIntrinsicBlur(rs);
    }

    @Override
    public void setInput(Allocation ain) {
        if (ain.getType().getY() == 0) {
            throw new RSIllegalArgumentException("A blur needs an input of two dimensions");
        }
        super.setInput(ain);
    }

    /** Sets the radius, which must be more than 0 and at most 25. */
    public void setRadius(float radius) {
        if (!(radius > 0 && radius <= 25)) {
            throw new RSIllegalArgumentException("The radius must be more than 0 and at most 25, not " + radius);
        }
        setFloats("radius", radius);
    }
}
