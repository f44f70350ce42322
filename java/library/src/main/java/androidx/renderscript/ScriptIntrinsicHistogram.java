package androidx.renderscript;

/** Counts how many cells have each of the 256 values of a byte. */
public final class ScriptIntrinsicHistogram extends ScriptIntrinsic {
    private static final int SEPARATE = 0;
    private static final int DOT = 1;

    private ScriptIntrinsicHistogram(RenderScript rs) {
        super(rs, "histogram", "count", "dot");
    }

    /** Makes an instance for one to four lanes of {@code U8}. */
    public static ScriptIntrinsicHistogram create(RenderScript rs, Element e) {
        requireOneOf(e, Element.U8(rs), Element.U8_2(rs), Element.U8_3(rs), Element.U8_4(rs));
        return new ScriptIntrinsicHistogram(rs);
    }

    /** Sets the bins, which each launch overwrites: 256 cells of one to four lanes of {@code U32} or {@code I32}. */
    public void setOutput(Allocation aout) {
        Type type = aout.getType();
        Element.DataType lane = type.getElement().getDataType();
        if (lane != Element.DataType.UNSIGNED_32 && lane != Element.DataType.SIGNED_32) {
            throw new RSIllegalArgumentException("The bins must be U32 or I32, not " + lane);
        }
        if (type.getX() != 256 || type.getCount() != 256 || type.getY() != 0) {
            throw new RSIllegalArgumentException("The bins must be one row of 256 cells");
        }
        setVar(OPERAND, aout);
    }

    /** Sets the weights for {@link #forEach_Dot(Allocation)}, which start as those of BT.601's luma. */
    public void setDotCoefficients(float r, float g, float b, float a) {
        if (!(r >= 0 && g >= 0 && b >= 0 && a >= 0 && r + g + b + a <= 1)) {
            throw new RSIllegalArgumentException("The weights must not be negative or add up to more than 1");
        }
        setFloats("weights", r, g, b, a);
    }

    /** Counts each lane of the input in that lane of the bins, which may have fewer. */
    public void forEach(Allocation ain) {
        forEach(ain, null);
    }

    /** The same, over some cells of the input. */
    public void forEach(Allocation ain, Script.LaunchOptions opt) {
        forEach(SEPARATE, ain, null, null, opt);
    }

    /** Counts the weighted sum of the input's lanes, in bins of one lane. */
    public void forEach_Dot(Allocation ain) {
        forEach_Dot(ain, null);
    }

    /** The same, over some cells of the input. */
    public void forEach_Dot(Allocation ain, Script.LaunchOptions opt) {
        forEach(DOT, ain, null, null, opt);
    }

    /** Names the kernel of {@link #forEach(Allocation)} for a script group. */
    public Script.KernelID getKernelID_Separate() {
        return kernel(SEPARATE);
    }

    /** Names the bins for a script group, although Android calls them the input. */
    public Script.FieldID getFieldID_Input() {
        return createFieldID(OPERAND, null);
    }
}
