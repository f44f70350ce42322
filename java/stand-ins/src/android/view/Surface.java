package android.view;

import android.graphics.Bitmap;
import android.graphics.Canvas;
import android.graphics.Rect;
import android.media.Image;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A queue of frames of one size and format. As on Android, it takes one producer at a time. */
public class Surface {
    public final int width;
    public final int height;
    public final int format;
    /** What producers have queued. */
    public final Queue<Image> frames = new ConcurrentLinkedQueue<>();
    /** What was last drawn with a canvas. */
    public Bitmap drawn;
    /** Runs for each frame that is queued. */
    public volatile Runnable onFrame = () -> { };

    private boolean valid = true;
    private boolean connected;

    public Surface(int width, int height, int format) {
        this.width = width;
        this.height = height;
        this.format = format;
    }

    public boolean isValid() {
        return valid;
    }

    public void release() {
        valid = false;
    }

    /** Notes that a producer has come or gone. */
    public void setConnected(boolean now) {
        if (connected && now) {
            throw new IllegalArgumentException("The surface already has a producer");
        }
        connected = now;
    }

    public Canvas lockCanvas(Rect dirty) {
        setConnected(true);
        drawn = Bitmap.createBitmap(width, height, Bitmap.Config.ARGB_8888);
        return new Canvas(drawn);
    }

    public void unlockCanvasAndPost(Canvas canvas) {
        setConnected(false);
    }
}
