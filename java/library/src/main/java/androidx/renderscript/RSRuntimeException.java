package androidx.renderscript;

/** Any failure of this library, a script's fault included. */
public class RSRuntimeException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** Makes one whose message names the cause. */
    public RSRuntimeException(String message) {
        super(message);
    }
}
