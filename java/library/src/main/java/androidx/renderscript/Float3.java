package androidx.renderscript;

/** A script's {@code float3}, or any vector whose lanes are passed as {@code float}. */
public class Float3 {
    public float x;
    public float y;
    public float z;

    /** Makes a vector of zeros. */
    public Float3() {}

    /** Makes a vector of these lanes. */
    public Float3(float x, float y, float z) {
        this.x = x;
        this.y = y;
        this.z = z;
    }

    /** Makes a copy. */
    public Float3(Float3 other) {
        this(other.x, other.y, other.z);
    }
}
