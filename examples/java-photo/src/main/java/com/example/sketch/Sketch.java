package com.example.sketch;

import android.content.Context;
import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RenderScript;
import androidx.renderscript.ScriptIntrinsicBlur;
import androidx.renderscript.Type;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import javax.imageio.ImageIO;

/** Turns a photo into a pencil sketch: {@code gradle run --args='photo.jpg sketch.png'}. */
public final class Sketch {
    private Sketch() {
    }

    public static void main(String[] arguments) throws IOException {
        if (arguments.length != 2) {
            System.err.println("usage: sketch PHOTO OUT.png");
            System.exit(2);
        }
        BufferedImage photo = ImageIO.read(new File(arguments[0]));
        if (photo == null) {
            throw new IOException(arguments[0] + " is no image that Java can read");
        }

        RenderScript rs = RenderScript.create((Context) null);
        Type type = Type.createXY(rs, Element.RGBA_8888(rs), photo.getWidth(), photo.getHeight());
        Allocation sharp = Allocation.createTyped(rs, type);
        Allocation blurred = Allocation.createTyped(rs, type);
        Allocation sketch = Allocation.createTyped(rs, type);
        sharp.copyFrom(toRgba(photo));

        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, Element.U8_4(rs));
        blur.setRadius(12);
        blur.setInput(sharp);
        blur.forEach(blurred);
        ScriptC_dodge dodge = new ScriptC_dodge(rs);
        dodge.set_pressure(2.5f);
        dodge.forEach_draw(sharp, blurred, sketch);

        ImageIO.write(toImage(sketch), "png", new File(arguments[1]));
    }

    private static byte[] toRgba(BufferedImage image) {
        ByteBuffer rgba = ByteBuffer.allocate(4 * image.getWidth() * image.getHeight());
        for (int argb : image.getRGB(0, 0, image.getWidth(), image.getHeight(), null, 0, image.getWidth())) {
            rgba.putInt(Integer.rotateLeft(argb, 8));
        }
        return rgba.array();
    }

    private static BufferedImage toImage(Allocation pixels) {
        ByteBuffer rgba = ByteBuffer.allocate(pixels.getBytesSize());
        pixels.copyTo(rgba.array());
        Type type = pixels.getType();
        BufferedImage image = new BufferedImage(type.getX(), type.getY(), BufferedImage.TYPE_INT_ARGB);
        for (int i = 0; i < type.getCount(); i++) {
            image.setRGB(i % type.getX(), i / type.getX(), Integer.rotateRight(rgba.getInt(), 8));
        }
        return image;
    }
}
