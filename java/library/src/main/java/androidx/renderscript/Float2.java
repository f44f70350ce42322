package androidx.renderscript;

/** A script's {@code float2}, or any vector whose lanes are passed as {@code float}. */
public class Float2 {
    public float x;
    public float y;

    /** Makes a vector of zeros. */
    public Float2() {}

    /** Makes a vector of these lanes. */
    public Float2(float x, float y) {
        this.x = x;
        this.y = y;
    }

    /** Makes a copy. */
    public Float2(Float2 other) {
        this(other.x, other.y);
    }
}
