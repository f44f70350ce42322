package androidx.renderscript;

import android.content.res.Resources;
import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/**
 * Copies between allocations and bitmaps.
 *
 * <p>As on Android, the bytes cross unchanged, so a script sees premultiplied colours if the bitmap has them.
 * {@code getPixels} would divide by alpha, and is not used.
 */
final class Bitmaps {
    private static final int FACES = 6;

    private Bitmaps() {}

    /** The bitmap whose memory, on Android, an allocation with {@code USAGE_SHARED} would be. */
    static final class Shared {
        private final Bitmap bitmap;
        /** The bitmap's generation when the two last agreed. */
        private volatile int generation;

        private Shared(Bitmap bitmap) {
            this.bitmap = bitmap;
            generation = bitmap.getGenerationId();
        }

        /** With one memory, Android needs no direction, and apps name either. So whichever side changed wins. */
        void synchronize(Allocation allocation) {
            if (bitmap.isRecycled()) {
                return;
            }
            if (bitmap.getGenerationId() == generation) {
                read(allocation, bitmap);
            } else {
                write(allocation, bitmap);
            }
        }
    }

    static Allocation create(RenderScript rs, Bitmap given, Allocation.MipmapControl mips, int usage) {
        Bitmap bitmap = readable(given);
        Type type = typeBuilder(rs, bitmap, mips).setX(bitmap.getWidth()).create();
        Allocation allocation = Allocation.createTyped(rs, type, mips, usage);
        write(allocation, bitmap);
        if ((usage & Allocation.USAGE_SHARED) != 0 && bitmap == given) {
            allocation.shared = new Shared(bitmap);
        }
        return withLevels(allocation);
    }

    static Allocation create(RenderScript rs, Resources resources, int id, Allocation.MipmapControl mips, int usage) {
        if ((usage & (Allocation.USAGE_SHARED | Allocation.USAGE_IO_INPUT | Allocation.USAGE_IO_OUTPUT)) != 0) {
            throw new RSIllegalArgumentException("An allocation from a resource is not shared, and has no surface");
        }
        Bitmap bitmap = BitmapFactory.decodeResource(resources, id);
        if (bitmap == null) {
            throw new RSIllegalArgumentException("The resource 0x" + Integer.toHexString(id) + " is no image");
        }
        try {
            return create(rs, bitmap, mips, usage);
        } finally {
            bitmap.recycle();
        }
    }

    /** The faces stand side by side, in one bitmap or in six. */
    static Allocation createCube(RenderScript rs, Allocation.MipmapControl mips, int usage, Bitmap... bitmaps) {
        int side = bitmaps[0].getHeight();
        int facesInEach = FACES / bitmaps.length;
        for (Bitmap bitmap : bitmaps) {
            if (bitmap.getHeight() != side || bitmap.getWidth() != side * facesInEach || Integer.bitCount(side) != 1) {
                throw new RSIllegalArgumentException("A cube needs six equal squares whose side is a power of two");
            }
        }
        Type type = typeBuilder(rs, readable(bitmaps[0]), mips).setX(side).setFaces(true).create();
        Allocation cube = Allocation.createTyped(rs, type, mips, usage);
        AllocationAdapter face = AllocationAdapter.create2D(rs, cube);
        for (int index = 0; index < FACES; index++) {
            face.setFace(Type.CubemapFace.values()[index]);
            write(face, face.shape.whole(), readable(bitmaps[index / facesInEach]), index % facesInEach * side);
        }
        face.destroy();
        return withLevels(cube);
    }

    static void write(Allocation allocation, Bitmap bitmap) {
        requireSize(allocation, bitmap);
        write(allocation, 0, 0, bitmap);
        noteAgreement(allocation, bitmap);
    }

    static void write(Allocation allocation, int x, int y, Bitmap bitmap) {
        write(allocation, allocation.shape.rectangle(x, y, bitmap.getWidth(), bitmap.getHeight()), readable(bitmap), 0);
    }

    private static void write(Allocation allocation, Box box, Bitmap bitmap, int firstColumn) {
        requireFormat(allocation, bitmap);
        withBuffer(bitmap, buffer -> {
            bitmap.copyPixelsToBuffer(buffer);
            buffer.position(firstColumn * allocation.getElement().getBytesSize());
            allocation.copyRows(true, box, buffer.slice(), bitmap.getRowBytes());
        });
    }

    static void read(Allocation allocation, Bitmap bitmap) {
        requireFormat(allocation, bitmap);
        requireSize(allocation, bitmap);
        readCells(allocation, bitmap);
        noteAgreement(allocation, bitmap);
    }

    /** For an allocation that is known to have the bitmap's size, and cells of its pixels' size. */
    static void readCells(Allocation allocation, Bitmap bitmap) {
        withBuffer(bitmap, buffer -> {
            Box all = allocation.shape.rectangle(0, 0, bitmap.getWidth(), bitmap.getHeight());
            allocation.copyRows(false, all, buffer, bitmap.getRowBytes());
            bitmap.copyPixelsFromBuffer(buffer);
        });
    }

    private static void noteAgreement(Allocation allocation, Bitmap bitmap) {
        Shared shared = allocation.shared;
        if (shared != null && shared.bitmap == bitmap) {
            shared.generation = bitmap.getGenerationId();
        }
    }

    private static void withBuffer(Bitmap bitmap, Consumer<ByteBuffer> use) {
        ByteBuffer buffer = Native.newBuffer(bitmap.getRowBytes() * bitmap.getHeight());
        try {
            use.accept(buffer);
        } finally {
            Native.freeBuffer(buffer);
        }
    }

    private static Allocation withLevels(Allocation allocation) {
        allocation.generateMipmaps();
        return allocation;
    }

    /** A decoder may give a bitmap whose format has no name, such as a GIF's palette. */
    private static Bitmap readable(Bitmap bitmap) {
        return bitmap.getConfig() == null ? bitmap.copy(Bitmap.Config.ARGB_8888, false) : bitmap;
    }

    private static Type.Builder typeBuilder(RenderScript rs, Bitmap bitmap, Allocation.MipmapControl mips) {
        Element element = element(rs, bitmap);
        if (element == null) {
            throw new RSInvalidStateException("No allocation can hold a bitmap of " + bitmap.getConfig());
        }
        boolean mipmaps = mips == Allocation.MipmapControl.MIPMAP_FULL;
        return new Type.Builder(rs, element).setY(bitmap.getHeight()).setMipmaps(mipmaps);
    }

    /** Null for {@code HARDWARE}, {@code RGBA_F16} and other formats that came after RenderScript. */
    private static Element element(RenderScript rs, Bitmap bitmap) {
        switch (String.valueOf(bitmap.getConfig())) {
            case "ARGB_8888":
                return Element.RGBA_8888(rs);
            case "RGB_565":
                return Element.RGB_565(rs);
            case "ALPHA_8":
                return Element.A_8(rs);
            case "ARGB_4444":
                return Element.RGBA_4444(rs);
            default:
                return null;
        }
    }

    private static void requireFormat(Allocation allocation, Bitmap bitmap) {
        if (!allocation.getElement().equals(element(allocation.rs, bitmap))) {
            throw new RSIllegalArgumentException("A bitmap of " + bitmap.getConfig()
                    + " does not match an allocation of " + allocation.getElement().name());
        }
    }

    private static void requireSize(Allocation allocation, Bitmap bitmap) {
        Box shape = allocation.shape;
        if (shape.width != bitmap.getWidth() || shape.height != bitmap.getHeight()) {
            throw new RSIllegalArgumentException("A bitmap of " + bitmap.getWidth() + " x " + bitmap.getHeight()
                    + " does not match an allocation of " + shape.width + " x " + shape.height);
        }
    }
}
