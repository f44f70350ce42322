package androidx.renderscript;

/** A script's {@code short2}, or any vector whose lanes are passed as {@code short}. */
public class Short2 {
    public short x;
    public short y;

    /** Makes a vector of zeros. */
    public Short2() {}

    /** Makes a vector of these lanes. */
    public Short2(short x, short y) {
        this.x = x;
        this.y = y;
    }

    /** Makes a vector whose lanes are all the same. */
    public Short2(short lane) {
        this(lane, lane);
    }

    /** Makes a copy. */
    public Short2(Short2 other) {
        this(other.x, other.y);
    }
}
