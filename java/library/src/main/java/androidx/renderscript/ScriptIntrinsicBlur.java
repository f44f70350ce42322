package androidx.renderscript;

/** A Gaussian blur whose standard deviation is {@code 0.4 * radius + 0.6}. Edges are clamped. */
public final class ScriptIntrinsicBlur extends ScriptIntrinsic {
    private ScriptIntrinsicBlur(RenderScript rs) {
        super(rs, "blur");
    }

    /** Makes a blur of radius 5, for {@code U8} or {@code U8_4}. */
    public static ScriptIntrinsicBlur create(RenderScript rs, Element e) {
        requireOneOf(e, Element.U8(rs), Element.U8_4(rs));
        return new ScriptIntrinsicBlur(rs);
    }

    /** Sets the image to read. */
    public void setInput(Allocation ain) {
        if (ain.getType().getY() == 0) {
            throw new RSIllegalArgumentException("A blur needs an input of two dimensions");
        }
        setVar(OPERAND, ain);
    }

    /** Sets the radius, which must be more than 0 and at most 25. */
    public void setRadius(float radius) {
        if (!(radius > 0 && radius <= 25)) {
            throw new RSIllegalArgumentException("The radius must be more than 0 and at most 25, not " + radius);
        }
        setFloats("radius", radius);
    }

    /** Blurs the input into an allocation of its type, or into itself. */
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
        run("blur", inputs, output, bounds);
    }
}
