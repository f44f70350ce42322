package androidx.renderscript;

/** A script's {@code double3}, or any vector whose lanes are passed as {@code double}. */
public class Double3 {
    public double x;
    public double y;
    public double z;

    /** Makes a vector of zeros. */
    public Double3() {}

    /** Makes a vector of these lanes. */
    public Double3(double x, double y, double z) {
        this.x = x;
        this.y = y;
        this.z = z;
    }

    /** Makes a copy. */
    public Double3(Double3 other) {
        this(other.x, other.y, other.z);
    }
}
