package android.media;

import android.graphics.ImageFormat;
import android.view.Surface;
import java.nio.ByteBuffer;

/** A frame as a camera lays it out: padded rows but for the last, and V and U interleaved in one memory. */
public class Image implements AutoCloseable {
    private static final int ROW_PADDING = 20;

    /** Runs when the image is closed. */
    Runnable onClose = () -> { };

    private final Surface surface;
    private final Plane[] planes;
    private long timestamp;

    /** Samples of one kind. */
    public static class Plane {
        private final ByteBuffer buffer;
        private final int rowStride;
        private final int pixelStride;

        Plane(ByteBuffer buffer, int rowStride, int pixelStride) {
            this.buffer = buffer;
            this.rowStride = rowStride;
            this.pixelStride = pixelStride;
        }

        public ByteBuffer getBuffer() {
            return buffer;
        }

        public int getRowStride() {
            return rowStride;
        }

        public int getPixelStride() {
            return pixelStride;
        }
    }

    Image(Surface surface) {
        this.surface = surface;
        if (surface.format != ImageFormat.YUV_420_888) {
            planes = new Plane[] {plane(surface.width * 4, surface.height, 4)};
            return;
        }
        Plane pairs = plane(surface.width, surface.height / 2, 2);
        ByteBuffer u = pairs.buffer.duplicate();
        u.position(1);
        ByteBuffer v = pairs.buffer.duplicate();
        v.limit(v.capacity() - 1);
        planes = new Plane[] {
            plane(surface.width, surface.height, 1),
            new Plane(u.slice(), pairs.rowStride, 2),
            new Plane(v.slice(), pairs.rowStride, 2),
        };
    }

    private static Plane plane(int rowBytes, int rows, int pixelStride) {
        int stride = rowBytes + ROW_PADDING;
        return new Plane(ByteBuffer.allocateDirect(stride * (rows - 1) + rowBytes), stride, pixelStride);
    }

    public int getWidth() {
        return surface.width;
    }

    public int getHeight() {
        return surface.height;
    }

    public Plane[] getPlanes() {
        return planes.clone();
    }

    public long getTimestamp() {
        return timestamp;
    }

    public void setTimestamp(long nanoseconds) {
        timestamp = nanoseconds;
    }

    @Override
    public void close() {
        onClose.run();
        onClose = () -> { };
    }
}
