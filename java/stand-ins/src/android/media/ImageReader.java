package android.media;

import android.os.Handler;
import android.view.Surface;

/** The consumer of a surface. As on Android, only so many of its images may be open. */
public final class ImageReader implements AutoCloseable {
    private final Surface surface;
    private int imagesLeft;

    /** Hears of each frame. */
    public interface OnImageAvailableListener {
        void onImageAvailable(ImageReader reader);
    }

    private ImageReader(Surface surface, int maxImages) {
        this.surface = surface;
        imagesLeft = maxImages;
    }

    public static ImageReader newInstance(int width, int height, int format, int maxImages) {
        return new ImageReader(new Surface(width, height, format), maxImages);
    }

    public Surface getSurface() {
        return surface;
    }

    public void setOnImageAvailableListener(OnImageAvailableListener listener, Handler handler) {
        surface.onFrame = listener == null ? () -> { } : () -> handler.post(() -> listener.onImageAvailable(this));
    }

    public Image acquireNextImage() {
        if (imagesLeft == 0) {
            throw new IllegalStateException("Too many images are open");
        }
        Image image = surface.frames.poll();
        if (image != null) {
            imagesLeft--;
            image.onClose = () -> imagesLeft++;
        }
        return image;
    }

    @Override
    public void close() {
        surface.release();
    }
}
