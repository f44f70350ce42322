package androidx.renderscript;

/** A script's {@code float4}, or any vector whose lanes are passed as {@code float}. */
public class Float4 {
    public float x;
    public float y;
    public float z;
    public float w;

    /** Makes a vector of zeros. */
    public Float4() {}

    /** Makes a vector of these lanes. */
    public Float4(float x, float y, float z, float w) {
        this.x = x;
        this.y = y;
        this.z = z;
        this.w = w;
    }

    /** Makes a copy. */
    public Float4(Float4 other) {
        this(other.x, other.y, other.z, other.w);
    }
}
