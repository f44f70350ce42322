package androidx.renderscript;

/** A script's {@code int2}, or any vector whose lanes are passed as {@code int}. */
public class Int2 {
    public int x;
    public int y;

    /** Makes a vector of zeros. */
    public Int2() {}

    /** Makes a vector of these lanes. */
    public Int2(int x, int y) {
        this.x = x;
        this.y = y;
    }

    /** Makes a vector whose lanes are all the same. */
    public Int2(int lane) {
        this(lane, lane);
    }

    /** Makes a copy. */
    public Int2(Int2 other) {
        this(other.x, other.y);
    }
}
