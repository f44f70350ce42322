package androidx.renderscript;

/** A script's {@code short3}, or any vector whose lanes are passed as {@code short}. */
public class Short3 {
    public short x;
    public short y;
    public short z;

    /** Makes a vector of zeros. */
    public Short3() {}

    /** Makes a vector of these lanes. */
    public Short3(short x, short y, short z) {
        this.x = x;
        this.y = y;
        this.z = z;
    }

    /** Makes a vector whose lanes are all the same. */
    public Short3(short lane) {
        this(lane, lane, lane);
    }

    /** Makes a copy. */
    public Short3(Short3 other) {
        this(other.x, other.y, other.z);
    }
}
