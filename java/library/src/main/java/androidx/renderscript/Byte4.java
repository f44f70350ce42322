package androidx.renderscript;

/** A script's {@code char4}, or any vector whose lanes are passed as {@code byte}. */
public class Byte4 {
    public byte x;
    public byte y;
    public byte z;
    public byte w;

    /** Makes a vector of zeros. */
    public Byte4() {}

    /** Makes a vector of these lanes. */
    public Byte4(byte x, byte y, byte z, byte w) {
        this.x = x;
        this.y = y;
        this.z = z;
        this.w = w;
    }

    /** Makes a copy. */
    public Byte4(Byte4 other) {
        this(other.x, other.y, other.z, other.w);
    }
}
