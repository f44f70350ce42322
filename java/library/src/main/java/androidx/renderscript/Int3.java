package androidx.renderscript;

/** A script's {@code int3}, or any vector whose lanes are passed as {@code int}. */
public class Int3 {
    public int x;
    public int y;
    public int z;

    /** Makes a vector of zeros. */
    public Int3() {}

    /** Makes a vector of these lanes. */
    public Int3(int x, int y, int z) {
        this.x = x;
        this.y = y;
        this.z = z;
    }

    /** Makes a vector whose lanes are all the same. */
    public Int3(int lane) {
        this(lane, lane, lane);
    }

    /** Makes a copy. */
    public Int3(Int3 other) {
        this(other.x, other.y, other.z);
    }
}
