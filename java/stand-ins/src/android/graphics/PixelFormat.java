package android.graphics;

/** Android's numbers for RGB formats. */
public final class PixelFormat {
    public static final int RGBA_8888 = 1;
    public static final int RGB_565 = 4;

    private PixelFormat() {}
}
