package rsc.test;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import android.graphics.ImageFormat;
import android.graphics.PixelFormat;
import android.media.Image;
import android.media.ImageWriter;
import android.view.Surface;
import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RSIllegalArgumentException;
import androidx.renderscript.RSInvalidStateException;
import androidx.renderscript.Type;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.Test;

public class SurfaceTest extends Fixture {
    private Allocation camera() {
        Type type = new Type.Builder(rs, Element.YUV(rs)).setX(2).setY(4).setYuvFormat(ImageFormat.NV21).create();
        return Allocation.createTyped(rs, type, Allocation.USAGE_IO_INPUT | Allocation.USAGE_SCRIPT);
    }

    private Allocation display(int... bytes) {
        Type type = Type.createXY(rs, Element.RGBA_8888(rs), 1, 2);
        Allocation display = Allocation.createTyped(rs, type, Allocation.USAGE_IO_OUTPUT | Allocation.USAGE_SCRIPT);
        display.copyFrom(bytes(bytes));
        return display;
    }

    /** The samples count up from {@code first}: Y, then U, then V. */
    private static void shoot(Surface surface, int first) {
        try (ImageWriter writer = ImageWriter.newInstance(surface, 1)) {
            Image image = writer.dequeueInputImage();
            int sample = first;
            for (Image.Plane plane : image.getPlanes()) {
                int step = plane.getPixelStride();
                for (int y = 0; y < image.getHeight() / step; y++) {
                    for (int x = 0; x < image.getWidth(); x += step) {
                        plane.getBuffer().put(y * plane.getRowStride() + x, (byte) sample++);
                    }
                }
            }
            image.setTimestamp(first);
            writer.queueInputImage(image);
        }
    }

    @Test
    public void eachCameraFrameIsAnnouncedAndReceivedInTurn() throws InterruptedException {
        Allocation camera = camera();
        BlockingQueue<Allocation> announced = new LinkedBlockingQueue<>();
        camera.setOnBufferAvailableListener(announced::add);
        for (int frame = 0; frame < 4; frame++) {
            shoot(camera.getSurface(), 20 * frame);
        }
        for (int frame = 0; frame < 4; frame++) {
            announced.take().ioReceive();
            assertEquals(20 * frame, camera.getTimeStamp());
        }
        camera.ioReceive();
        assertBytes(camera, 60, 61, 62, 63, 64, 65, 66, 67, 70, 68, 71, 69);
        Surface surface = camera.getSurface();
        camera.destroy();
        assertFalse(surface.isValid());
    }

    @Test
    public void allocationsShareASurfaceUntilTheLastIsDestroyed() {
        Allocation[] pair = Allocation.createAllocations(rs, camera().getType(), Allocation.USAGE_IO_INPUT, 2);
        Surface surface = pair[0].getSurface();
        pair[0].destroy();
        shoot(surface, 5);
        pair[1].ioReceive();
        assertEquals(5, pair[1].getTimeStamp());
        assertTrue(surface.isValid());
    }

    @Test
    public void aFrameCrossesFromOutputToInput() {
        Allocation display = display(1, 2, 3, 4, 5, 6, 7, 8);
        Allocation input = Allocation.createTyped(rs, display.getType(), Allocation.USAGE_IO_INPUT);
        display.setSurface(input.getSurface());
        new ScriptC_maths(rs).forEach_swap(display, display);
        display.ioSend();
        input.ioReceive();
        assertBytes(input, 3, 2, 1, 4, 7, 6, 5, 8);
        display.setSurface(null);
        display.setSurface(input.getSurface());
    }

    @Test
    public void aSurfaceOfAnotherSizeOrFormatIsDrawnOn() {
        Surface[] views = {new Surface(2, 4, PixelFormat.RGBA_8888), new Surface(1, 2, PixelFormat.RGB_565)};
        for (Surface view : views) {
            Allocation display = display(1, 2, 3, 255, 4, 5, 6, 255);
            display.setSurface(view);
            display.ioSend();
            assertTrue(view.frames.isEmpty());
            assertEquals(0xff010203, view.drawn.getPixel(0, 0));
            assertEquals(0xff040506, view.drawn.getPixel(view.width - 1, view.height - 1));
        }
    }

    @Test
    public void theUsageMustAllowASurface() {
        assertThrows(RSInvalidStateException.class, ints(0)::getSurface);
        assertThrows(RSInvalidStateException.class, () -> camera().setSurface(null));
        assertThrows(RSIllegalArgumentException.class, ints(0)::ioReceive);
    }
}
