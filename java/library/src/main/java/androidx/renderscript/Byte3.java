package androidx.renderscript;

/** A script's {@code char3}, or any vector whose lanes are passed as {@code byte}. */
public class Byte3 {
    public byte x;
    public byte y;
    public byte z;

    /** Makes a vector of zeros. */
    public Byte3() {}

    /** Makes a vector of these lanes. */
    public Byte3(byte x, byte y, byte z) {
        this.x = x;
        this.y = y;
        this.z = z;
    }

    /** Makes a copy. */
    public Byte3(Byte3 other) {
        this(other.x, other.y, other.z);
    }
}
