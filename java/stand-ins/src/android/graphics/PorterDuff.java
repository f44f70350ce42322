package android.graphics;

/** Holds the modes of drawing. */
public class PorterDuff {
    /** The one that the library uses. */
    public enum Mode { CLEAR }
}
