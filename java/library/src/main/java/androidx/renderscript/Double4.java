package androidx.renderscript;

/** A script's {@code double4}, or any vector whose lanes are passed as {@code double}. */
public class Double4 {
    public double x;
    public double y;
    public double z;
    public double w;

    /** Makes a vector of zeros. */
    public Double4() {}

    /** Makes a vector of these lanes. */
    public Double4(double x, double y, double z, double w) {
        this.x = x;
        this.y = y;
        this.z = z;
        this.w = w;
    }

    /** Makes a copy. */
    public Double4(Double4 other) {
        this(other.x, other.y, other.z, other.w);
    }
}
