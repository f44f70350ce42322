package android.media;

import android.view.Surface;

/** The producer of a surface. */
public final class ImageWriter implements AutoCloseable {
    private final Surface surface;

    private ImageWriter(Surface surface) {
        this.surface = surface;
        surface.setConnected(true);
    }

    public static ImageWriter newInstance(Surface surface, int maxImages) {
        return new ImageWriter(surface);
    }

    public int getFormat() {
        return surface.format;
    }

    public Image dequeueInputImage() {
        return new Image(surface);
    }

    public void queueInputImage(Image image) {
        surface.frames.add(image);
        surface.onFrame.run();
    }

    @Override
    public void close() {
        surface.setConnected(false);
    }
}
