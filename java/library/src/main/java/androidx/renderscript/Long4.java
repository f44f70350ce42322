package androidx.renderscript;

/** A script's {@code long4}, or any vector whose lanes are passed as {@code long}. */
public class Long4 {
    public long x;
    public long y;
    public long z;
    public long w;

    /** Makes a vector of zeros. */
    public Long4() {}

    /** Makes a vector of these lanes. */
    public Long4(long x, long y, long z, long w) {
        this.x = x;
        this.y = y;
        this.z = z;
        this.w = w;
    }

    /** Makes a vector whose lanes are all the same. */
    public Long4(long lane) {
        this(lane, lane, lane, lane);
    }

    /** Makes a copy. */
    public Long4(Long4 other) {
        this(other.x, other.y, other.z, other.w);
    }
}
