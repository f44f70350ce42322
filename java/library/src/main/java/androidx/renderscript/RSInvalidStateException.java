package androidx.renderscript;

/** An object is in no state for the call: it was destroyed, say, or a failed launch left it half-written. */
public class RSInvalidStateException extends RSRuntimeException {
    private static final long serialVersionUID = 1;

    /** Makes one whose message names the cause. */
    public RSInvalidStateException(String message) {
        super(message);
    }
}
