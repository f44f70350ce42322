package androidx.renderscript;

/** An argument does not fit the call, which then did nothing. */
public class RSIllegalArgumentException extends RSRuntimeException {
    private static final long serialVersionUID = 1;

    /** Makes one whose message names the cause. */
    public RSIllegalArgumentException(String message) {
        super(message);
    }
}
