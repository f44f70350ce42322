package rsc.test;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;

import android.content.res.Resources;
import android.graphics.Bitmap;
import androidx.renderscript.Allocation;
import androidx.renderscript.AllocationAdapter;
import androidx.renderscript.Element;
import androidx.renderscript.RSIllegalArgumentException;
import androidx.renderscript.RSInvalidStateException;
import androidx.renderscript.Type;
import java.util.stream.IntStream;
import org.junit.Test;

public class BitmapTest extends Fixture {
    private static Bitmap bitmap(Bitmap.Config config, int width, int... colors) {
        Bitmap bitmap = Bitmap.createBitmap(width, colors.length / width, config);
        for (int i = 0; i < colors.length; i++) {
            bitmap.setPixel(i % width, i / width, colors[i]);
        }
        return bitmap;
    }

    @Test
    public void aScriptSeesPremultipliedRowsWithoutTheirPadding() {
        Bitmap bitmap = bitmap(Bitmap.Config.ARGB_8888, 1, 0xff102030, 0x80ff0000);
        Allocation pixels = Allocation.createFromBitmap(rs, bitmap);
        assertBytes(pixels, 0x10, 0x20, 0x30, 0xff, 0x80, 0, 0, 0x80);
        new ScriptC_maths(rs).forEach_swap(pixels, pixels);
        pixels.copyTo(bitmap);
        assertEquals(0xff302010, bitmap.getPixel(0, 0));
        assertEquals(0x800000ff, bitmap.getPixel(0, 1));
    }

    @Test
    public void narrowFormatsKeepTheirBits() {
        Allocation packed = Allocation.createFromBitmap(rs, bitmap(Bitmap.Config.RGB_565, 1, 0xffff0000, 0xff00ff00));
        short[] words = new short[2];
        packed.copy1DRangeToUnchecked(0, 2, words);
        assertArrayEquals(new short[] {(short) 0xf800, 0x07e0}, words);
        Bitmap back = Bitmap.createBitmap(1, 2, Bitmap.Config.RGB_565);
        packed.copyTo(back);
        assertEquals(0xff00ff00, back.getPixel(0, 1));

        Allocation alpha = Allocation.createFromBitmap(rs, bitmap(Bitmap.Config.ALPHA_8, 3, 0, 0, 0, 0, 0, 9 << 24));
        alpha.copy2DRangeFrom(1, 0, bitmap(Bitmap.Config.ALPHA_8, 1, 1 << 24, 2 << 24));
        assertBytes(alpha, 0, 1, 0, 0, 2, 9);
    }

    @Test
    public void syncAllTakesTheSideThatChanged() {
        Bitmap bitmap = bitmap(Bitmap.Config.ARGB_8888, 1, 0xff010203);
        Allocation pixels = Allocation.createFromBitmap(rs, bitmap);
        for (int source : new int[] {Allocation.USAGE_SCRIPT, Allocation.USAGE_SHARED}) {
            bitmap.setPixel(0, 0, 0xff040506);
            pixels.syncAll(source);
            new ScriptC_maths(rs).forEach_swap(pixels, pixels);
            pixels.syncAll(source);
            assertEquals(0xff060504, bitmap.getPixel(0, 0));
        }
    }

    @Test
    public void aResourceGetsItsMipLevels() {
        Resources resources = new Resources();
        resources.images.put(7, bitmap(Bitmap.Config.ARGB_8888, 2, 0xff000000, 0xff400000, 0xff008000, 0xff0000c0));
        Allocation pixels = Allocation.createFromBitmapResource(
                rs, resources, 7, Allocation.MipmapControl.MIPMAP_FULL, Allocation.USAGE_SCRIPT);
        AllocationAdapter level = AllocationAdapter.create2D(rs, pixels);
        level.setLOD(1);
        assertBytes(level, 0x10, 0x20, 0x30, 0xff);
        assertFails(RSIllegalArgumentException.class, "0x8",
                () -> Allocation.createFromBitmapResource(rs, resources, 8));
    }

    @Test
    public void aStripBecomesTheFacesOfACube() {
        Bitmap strip = bitmap(Bitmap.Config.ALPHA_8, 12, IntStream.range(0, 24).map(i -> i << 24).toArray());
        AllocationAdapter face = AllocationAdapter.create2D(rs, Allocation.createCubemapFromBitmap(rs, strip));
        face.setFace(Type.CubemapFace.NEGATIVE_Z);
        assertBytes(face, 10, 11, 22, 23);
    }

    @Test
    public void aBitmapMustMatch() {
        Allocation pixels = grid(Element.RGBA_8888(rs), 2, 1);
        Bitmap tall = Bitmap.createBitmap(1, 2, Bitmap.Config.ARGB_8888);
        assertFails(RSIllegalArgumentException.class, "1 x 2", () -> pixels.copyTo(tall));
        Bitmap half = Bitmap.createBitmap(2, 1, Bitmap.Config.RGBA_F16);
        assertFails(RSIllegalArgumentException.class, "RGBA_F16", () -> pixels.copyFrom(half));
        assertFails(RSInvalidStateException.class, "RGBA_F16", () -> Allocation.createFromBitmap(rs, half));
    }
}
