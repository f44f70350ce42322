package android.graphics;

/** Has no effect on the stand-in's canvas. */
public class Paint {
    public Paint(int flags) {}
}
