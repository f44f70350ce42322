package android.graphics;

/** Android's numbers for YUV formats. */
public final class ImageFormat {
    public static final int NV21 = 0x11;
    public static final int YUV_420_888 = 0x23;
    public static final int YV12 = 0x32315659;

    private ImageFormat() {}
}
