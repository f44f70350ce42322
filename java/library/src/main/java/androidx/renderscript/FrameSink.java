package androidx.renderscript;

import android.graphics.Bitmap;
import android.graphics.Canvas;
import android.graphics.Paint;
import android.graphics.PixelFormat;
import android.graphics.PorterDuff;
import android.graphics.Rect;
import android.media.Image;
import android.media.ImageWriter;
import android.view.Surface;

/**
 * The surface that an allocation with {@code USAGE_IO_OUTPUT} is shown on.
 *
 * <p>Android gives the surface's buffers the allocation's size and format, which Java cannot do. Where they have them
 * anyway, a frame goes straight into one. Otherwise it is drawn on the surface, stretched as the display would.
 */
final class FrameSink {
    private static final int IMAGES = 2;

    final Surface surface;
    /** Null once it is known that the surface's buffers differ. */
    private ImageWriter writer;
    private Bitmap frame;

    FrameSink(Surface surface, Type type) {
        if (!type.getElement().isCompatible(Element.U8_4(type.rs)) || type.getY() == 0) {
            throw new RSIllegalArgumentException("USAGE_IO_OUTPUT needs two dimensions of uchar4");
        }
        this.surface = surface;
        writer = ImageWriter.newInstance(surface, IMAGES);
    }

    void send(Allocation allocation) {
        // Apps go on sending for a moment after a view has gone, and Android only logs that.
        if (!surface.isValid()) {
            Native.warn("a frame was dropped, because its surface is no longer valid");
        } else if (writer == null || !queue(allocation)) {
            closeWriter();
            draw(allocation);
        }
    }

    private boolean queue(Allocation allocation) {
        if (writer.getFormat() != PixelFormat.RGBA_8888 && writer.getFormat() != PixelFormat.RGBX_8888) {
            return false;
        }
        Box all = allocation.shape.whole();
        // Queueing closes the image, and closing it again does nothing.
        try (Image image = writer.dequeueInputImage()) {
            if (image.getWidth() != all.width || image.getHeight() != all.height) {
                return false;
            }
            Image.Plane plane = image.getPlanes()[0];
            allocation.copyRows(false, all, plane.getBuffer(), plane.getRowStride());
            writer.queueInputImage(image);
            return true;
        }
    }

    private void draw(Allocation allocation) {
        Box all = allocation.shape.whole();
        if (frame == null) {
            frame = Bitmap.createBitmap(all.width, all.height, Bitmap.Config.ARGB_8888);
        }
        Bitmaps.readCells(allocation, frame);
        Canvas canvas = surface.lockCanvas(null);
        try {
            canvas.drawColor(0, PorterDuff.Mode.CLEAR);
            Rect everywhere = new Rect(0, 0, canvas.getWidth(), canvas.getHeight());
            canvas.drawBitmap(frame, null, everywhere, new Paint(Paint.FILTER_BITMAP_FLAG));
        } finally {
            surface.unlockCanvasAndPost(canvas);
        }
    }

    void closeWriter() {
        if (writer != null) {
            writer.close();
            writer = null;
        }
    }
}
