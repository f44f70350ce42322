package androidx.renderscript;

/** A script's {@code long3}, or any vector whose lanes are passed as {@code long}. */
public class Long3 {
    public long x;
    public long y;
    public long z;

    /** Makes a vector of zeros. */
    public Long3() {}

    /** Makes a vector of these lanes. */
    public Long3(long x, long y, long z) {
        this.x = x;
        this.y = y;
        this.z = z;
    }

    /** Makes a vector whose lanes are all the same. */
    public Long3(long lane) {
        this(lane, lane, lane);
    }

    /** Makes a copy. */
    public Long3(Long3 other) {
        this(other.x, other.y, other.z);
    }
}
