package android.graphics;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Pixels as Android stores them: premultiplied, red first, and here always with padding after each row. */
public final class Bitmap {
    private static final int ROW_PADDING = 12;

    private final int width;
    private final int height;
    private final Config config;
    private ByteBuffer pixels;
    private int generation;

    /** The format of a pixel. */
    public enum Config {
        ALPHA_8(1), RGB_565(2), ARGB_4444(2), ARGB_8888(4), RGBA_F16(8);

        private final int bytes;

        Config(int bytes) {
            this.bytes = bytes;
        }
    }

    private Bitmap(int width, int height, Config config) {
        this.width = width;
        this.height = height;
        this.config = config;
        pixels = ByteBuffer.allocate(getByteCount()).order(ByteOrder.LITTLE_ENDIAN);
    }

    public static Bitmap createBitmap(int width, int height, Config config) {
        return new Bitmap(width, height, config);
    }

    public Bitmap copy(Config format, boolean mutable) {
        Bitmap copy = new Bitmap(width, height, format);
        if (format == config) {
            copy.copyPixelsFromBuffer(ByteBuffer.wrap(memory().array()));
            return copy;
        }
        for (int i = 0; i < width * height; i++) {
            copy.setPixel(i % width, i / width, getPixel(i % width, i / width));
        }
        return copy;
    }

    public int getWidth() {
        return width;
    }

    public int getHeight() {
        return height;
    }

    public Config getConfig() {
        return config;
    }

    public int getRowBytes() {
        return width * config.bytes + ROW_PADDING;
    }

    public int getByteCount() {
        return getRowBytes() * height;
    }

    public int getGenerationId() {
        return generation;
    }

    public void recycle() {
        pixels = null;
    }

    public boolean isRecycled() {
        return pixels == null;
    }

    public void copyPixelsToBuffer(Buffer to) {
        ((ByteBuffer) to).put(memory().array());
    }

    public void copyPixelsFromBuffer(Buffer from) {
        ((ByteBuffer) from).get(memory().array());
        generation++;
    }

    /** Takes a colour that is not premultiplied, as 0xAARRGGBB. */
    public void setPixel(int x, int y, int color) {
        int at = y * getRowBytes() + x * config.bytes;
        int a = color >>> 24;
        int r = ((color >> 16 & 255) * a + 127) / 255;
        int g = ((color >> 8 & 255) * a + 127) / 255;
        int b = ((color & 255) * a + 127) / 255;
        switch (config) {
            case ALPHA_8:
                memory().put(at, (byte) a);
                break;
            case RGB_565:
                memory().putShort(at, (short) (r >> 3 << 11 | g >> 2 << 5 | b >> 3));
                break;
            case ARGB_8888:
                memory().putInt(at, a << 24 | b << 16 | g << 8 | r);
                break;
            default:
                throw new UnsupportedOperationException("The stand-in has no colours in " + config);
        }
        generation++;
    }

    /** Gives a colour that is not premultiplied, as 0xAARRGGBB. */
    public int getPixel(int x, int y) {
        int at = y * getRowBytes() + x * config.bytes;
        switch (config) {
            case ALPHA_8:
                return memory().get(at) << 24;
            case RGB_565:
                int packed = memory().getShort(at);
                return 255 << 24 | scale(packed >> 11 & 31, 31) << 16 | scale(packed >> 5 & 63, 63) << 8
                        | scale(packed & 31, 31);
            case ARGB_8888:
                int word = memory().getInt(at);
                int a = word >>> 24;
                return a << 24 | scale(word & 255, a) << 16 | scale(word >> 8 & 255, a) << 8
                        | scale(word >> 16 & 255, a);
            default:
                throw new UnsupportedOperationException("The stand-in has no colours in " + config);
        }
    }

    private static int scale(int value, int full) {
        return full == 0 ? 0 : Math.min((value * 255 + full / 2) / full, 255);
    }

    private ByteBuffer memory() {
        if (pixels == null) {
            throw new IllegalStateException("The bitmap was recycled");
        }
        return pixels;
    }
}
