package androidx.renderscript;

/** The device failed, or cannot be used. */
public class RSDriverException extends RSRuntimeException {
    private static final long serialVersionUID = 1;

    /** Makes one whose message names the cause. */
    public RSDriverException(String message) {
        super(message);
    }
}
