package androidx.renderscript;

/** A script's {@code long2}, or any vector whose lanes are passed as {@code long}. */
public class Long2 {
    public long x;
    public long y;

    /** Makes a vector of zeros. */
    public Long2() {}

    /** Makes a vector of these lanes. */
    public Long2(long x, long y) {
        this.x = x;
        this.y = y;
    }

    /** Makes a vector whose lanes are all the same. */
    public Long2(long lane) {
        this(lane, lane);
    }

    /** Makes a copy. */
    public Long2(Long2 other) {
        this(other.x, other.y);
    }
}
