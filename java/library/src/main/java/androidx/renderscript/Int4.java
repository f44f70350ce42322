package androidx.renderscript;

/** A script's {@code int4}, or any vector whose lanes are passed as {@code int}. */
public class Int4 {
    public int x;
    public int y;
    public int z;
    public int w;

    /** Makes a vector of zeros. */
    public Int4() {}

    /** Makes a vector of these lanes. */
    public Int4(int x, int y, int z, int w) {
        this.x = x;
        this.y = y;
        this.z = z;
        this.w = w;
    }

    /** Makes a vector whose lanes are all the same. */
    public Int4(int lane) {
        this(lane, lane, lane, lane);
    }

    /** Makes a copy. */
    public Int4(Int4 other) {
        this(other.x, other.y, other.z, other.w);
    }
}
