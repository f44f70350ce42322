package androidx.renderscript;

import android.graphics.ImageFormat;
import android.graphics.PixelFormat;
import android.media.Image;
import android.media.ImageReader;
import android.os.Handler;
import android.os.HandlerThread;
import android.view.Surface;

/** The surface that a camera or a decoder fills, for the allocations with {@code USAGE_IO_INPUT} that share it. */
final class FrameSource {
    /** One image is open at a time, and only while it is copied. The other lets the producer go on meanwhile. */
    private static final int IMAGES = 2;

    private static Handler listenerThread;

    private final ImageReader reader;
    private int users = 1;

    FrameSource(Type type) {
        boolean rgba = type.getElement().isCompatible(Element.U8_4(type.rs));
        if (!type.isYuvImage() && !rgba || type.getY() == 0) {
            throw new RSIllegalArgumentException("USAGE_IO_INPUT needs a YUV image, or two dimensions of uchar4");
        }
        int format = type.isYuvImage() ? ImageFormat.YUV_420_888 : PixelFormat.RGBA_8888;
        reader = ImageReader.newInstance(type.getX(), type.getY(), format, IMAGES);
    }

    private static synchronized Handler listenerThread() {
        if (listenerThread == null) {
            HandlerThread thread = new HandlerThread("RSBufferListener");
            thread.setDaemon(true);
            thread.start();
            listenerThread = new Handler(thread.getLooper());
        }
        return listenerThread;
    }

    Surface surface() {
        return reader.getSurface();
    }

    /** Sets what runs for each frame, or null. */
    void listen(Runnable onFrame) {
        if (onFrame == null) {
            reader.setOnImageAvailableListener(null, null);
        } else {
            reader.setOnImageAvailableListener(source -> onFrame.run(), listenerThread());
        }
    }

    /** Copies the oldest waiting frame and returns its time, or returns {@code otherwise} if none waits. */
    long receive(Allocation allocation, long otherwise) {
        try (Image image = reader.acquireNextImage()) {
            if (image == null) {
                return otherwise;
            }
            Box all = allocation.shape.whole();
            if (image.getWidth() != all.width || image.getHeight() != all.height) {
                throw new RSInvalidStateException("A frame of " + image.getWidth() + " x " + image.getHeight()
                        + " came for an allocation of " + all.width + " x " + all.height);
            }
            Image.Plane[] planes = image.getPlanes();
            if (allocation.getType().isYuvImage()) {
                int[] strides = new int[6];
                for (int i = 0; i < 3; i++) {
                    strides[2 * i] = planes[i].getRowStride();
                    strides[2 * i + 1] = planes[i].getPixelStride();
                }
                allocation.transfer(true, cells -> Native.writePlanes(
                        cells, planes[0].getBuffer(), planes[1].getBuffer(), planes[2].getBuffer(), strides));
            } else {
                allocation.copyRows(true, all, planes[0].getBuffer(), planes[0].getRowStride());
            }
            return image.getTimestamp();
        }
    }

    FrameSource share() {
        users++;
        return this;
    }

    void close() {
        if (--users == 0) {
            reader.close();
        }
    }
}
