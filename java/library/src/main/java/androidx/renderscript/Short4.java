package androidx.renderscript;

/** A script's {@code short4}, or any vector whose lanes are passed as {@code short}. */
public class Short4 {
    public short x;
    public short y;
    public short z;
    public short w;

    /** Makes a vector of zeros. */
    public Short4() {}

    /** Makes a vector of these lanes. */
    public Short4(short x, short y, short z, short w) {
        this.x = x;
        this.y = y;
        this.z = z;
        this.w = w;
    }

    /** Makes a vector whose lanes are all the same. */
    public Short4(short lane) {
        this(lane, lane, lane, lane);
    }

    /** Makes a copy. */
    public Short4(Short4 other) {
        this(other.x, other.y, other.z, other.w);
    }
}
