package androidx.renderscript;

/** A script's {@code double2}, or any vector whose lanes are passed as {@code double}. */
public class Double2 {
    public double x;
    public double y;

    /** Makes a vector of zeros. */
    public Double2() {}

    /** Makes a vector of these lanes. */
    public Double2(double x, double y) {
        this.x = x;
        this.y = y;
    }

    /** Makes a copy. */
    public Double2(Double2 other) {
        this(other.x, other.y);
    }
}
