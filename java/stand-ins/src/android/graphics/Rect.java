package android.graphics;

/** A rectangle that starts at the origin. */
public final class Rect {
    final int right;
    final int bottom;

    public Rect(int left, int top, int right, int bottom) {
        this.right = right;
        this.bottom = bottom;
    }
}
