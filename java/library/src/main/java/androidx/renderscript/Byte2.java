package androidx.renderscript;

/** A script's {@code char2}, or any vector whose lanes are passed as {@code byte}. */
public class Byte2 {
    public byte x;
    public byte y;

    /** Makes a vector of zeros. */
    public Byte2() {}

    /** Makes a vector of these lanes. */
    public Byte2(byte x, byte y) {
        this.x = x;
        this.y = y;
    }

    /** Makes a copy. */
    public Byte2(Byte2 other) {
        this(other.x, other.y);
    }
}
