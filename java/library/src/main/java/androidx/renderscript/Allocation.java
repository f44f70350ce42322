package androidx.renderscript;

import android.content.res.Resources;
import android.graphics.Bitmap;
import android.view.Surface;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.function.Consumer;

/**
 * Cells in one to three dimensions, which start as zeros and move between the host and the device as needed.
 *
 * <p>In an array, x runs fastest and rows have no padding. An array may be longer than a copy needs. A copy takes the
 * first mip level and the first face; an {@link AllocationAdapter} reaches the others.
 */
public class Allocation extends BaseObj {
    /** Scripts use it. They may use any allocation. */
    public static final int USAGE_SCRIPT = 0x1;
    /** Accepted, and has no effect. */
    public static final int USAGE_GRAPHICS_TEXTURE = 0x2;
    /** Accepted, and has no effect. */
    public static final int USAGE_GRAPHICS_VERTEX = 0x4;
    /** Accepted, and has no effect. */
    public static final int USAGE_GRAPHICS_CONSTANTS = 0x8;
    /** Accepted, and has no effect. */
    public static final int USAGE_GRAPHICS_RENDER_TARGET = 0x10;
    /** It takes frames from the surface of {@link #getSurface}. */
    public static final int USAGE_IO_INPUT = 0x20;
    /** It sends frames to the surface of {@link #setSurface}. */
    public static final int USAGE_IO_OUTPUT = 0x40;
    /** {@link #syncAll} keeps it in step with the bitmap that it was made from. */
    public static final int USAGE_SHARED = 0x80;

    /** The size of what a copy or a launch covers. */
    volatile Box shape;
    volatile boolean autoPadding;
    volatile Bitmaps.Shared shared;

    private final int usage;
    private volatile Type type;
    /** A reduction whose result belongs here. */
    private Handle pendingResult;
    private final Surfaces surfaces = new Surfaces(this);

    /** Whether an allocation from a bitmap gets mip levels. */
    public enum MipmapControl {
        /** It has none. */
        MIPMAP_NONE,
        /** It has them all, computed from the bitmap. */
        MIPMAP_FULL,
        /** Only a texture would have them, so it has none. */
        MIPMAP_ON_SYNC_TO_TEXTURE
    }

    /** Hears of the frames that wait for {@link #ioReceive}. */
    public interface OnBufferAvailableListener {
        /** Runs for each frame, on a thread of the library's. */
        void onBufferAvailable(Allocation a);
    }

    Allocation(RenderScript rs, Type type, int usage) {
        super(rs);
        this.type = type;
        this.usage = usage;
        shape = Box.shapeOf(type);
    }

    /** Makes an allocation. Its type alone decides whether it has mip levels. */
    public static Allocation createTyped(RenderScript rs, Type type, MipmapControl mips, int usage) {
        type.validate(rs);
        return ofType(rs, type, usage);
    }

    /** The same, whether or not the type has been destroyed since it was checked. */
    static Allocation ofType(RenderScript rs, Type type, int usage) {
        int besideInput = usage & ~(USAGE_IO_INPUT | USAGE_SCRIPT | USAGE_GRAPHICS_TEXTURE);
        if (usage >>> 8 != 0 || (usage & USAGE_IO_INPUT) != 0 && besideInput != 0) {
            throw new RSIllegalArgumentException("No allocation can have the usage 0x" + Integer.toHexString(usage));
        }
        Allocation allocation = new Allocation(rs, type, usage);
        synchronized (rs.lock) {
            Handle described = type.describe();
            try {
                long bytes = type.cells() * type.getElement().getBytesSize();
                allocation.handle = rs.ownLarge(bytes, () -> Native.createAllocation(rs.device.handle, described));
            } finally {
                described.release();
            }
        }
        return allocation;
    }

    /** Makes an allocation. */
    public static Allocation createTyped(RenderScript rs, Type type, int usage) {
        return createTyped(rs, type, MipmapControl.MIPMAP_NONE, usage);
    }

    /** Makes an allocation for scripts. */
    public static Allocation createTyped(RenderScript rs, Type type) {
        return createTyped(rs, type, USAGE_SCRIPT);
    }

    /** Makes an allocation of one dimension. */
    public static Allocation createSized(RenderScript rs, Element e, int count, int usage) {
        return createTyped(rs, new Type.Builder(rs, e).setX(count).create(), usage);
    }

    /** Makes an allocation of one dimension, for scripts. */
    public static Allocation createSized(RenderScript rs, Element e, int count) {
        return createSized(rs, e, count, USAGE_SCRIPT);
    }

    /** Makes several allocations of one type. With {@link #USAGE_IO_INPUT}, up to 16 take turns at one surface. */
    public static Allocation[] createAllocations(RenderScript rs, Type t, int usage, int numAlloc) {
        boolean input = (usage & USAGE_IO_INPUT) != 0;
        if (numAlloc < 1 || input && numAlloc > Surfaces.MOST_SHARERS) {
            throw new RSIllegalArgumentException("Cannot make " + numAlloc + " allocations of this usage");
        }
        Allocation[] all = new Allocation[numAlloc];
        Arrays.setAll(all, index -> createTyped(rs, t, usage));
        for (int index = 1; input && index < numAlloc; index++) {
            all[index].surfaces.shareInputOf(all[0].surfaces);
        }
        return all;
    }

    /** Makes an allocation of {@code U8} from a string's UTF-8, with no terminator. */
    public static Allocation createFromString(RenderScript rs, String str, int usage) {
        byte[] bytes = str.getBytes(StandardCharsets.UTF_8);
        Allocation allocation = createSized(rs, Element.U8(rs), bytes.length, usage);
        allocation.copyFrom(bytes);
        return allocation;
    }

    /** Makes an allocation from a bitmap's bytes, which are premultiplied if the bitmap is. */
    public static Allocation createFromBitmap(RenderScript rs, Bitmap b, MipmapControl mips, int usage) {
        return Bitmaps.create(rs, b, mips, usage);
    }

    /** The same, with {@link #USAGE_SHARED} and no mip levels. */
    public static Allocation createFromBitmap(RenderScript rs, Bitmap b) {
        return createFromBitmap(rs, b, MipmapControl.MIPMAP_NONE, USAGE_SHARED | USAGE_SCRIPT | USAGE_GRAPHICS_TEXTURE);
    }

    /** Makes an allocation from an image among the app's resources. */
    public static Allocation createFromBitmapResource(
            RenderScript rs, Resources res, int id, MipmapControl mips, int usage) {
        return Bitmaps.create(rs, res, id, mips, usage);
    }

    /** The same, with no mip levels. */
    public static Allocation createFromBitmapResource(RenderScript rs, Resources res, int id) {
        return createFromBitmapResource(rs, res, id, MipmapControl.MIPMAP_NONE, USAGE_SCRIPT | USAGE_GRAPHICS_TEXTURE);
    }

    /** Makes a cube map from six squares side by side, in the order of {@link Type.CubemapFace}. */
    public static Allocation createCubemapFromBitmap(RenderScript rs, Bitmap b, MipmapControl mips, int usage) {
        return Bitmaps.createCube(rs, mips, usage, b);
    }

    /** The same, with no mip levels. */
    public static Allocation createCubemapFromBitmap(RenderScript rs, Bitmap b) {
        return createCubemapFromBitmap(rs, b, MipmapControl.MIPMAP_NONE, USAGE_GRAPHICS_TEXTURE);
    }

    /** Makes a cube map from six squares. */
    public static Allocation createCubemapFromCubeFaces(RenderScript rs, Bitmap xpos, Bitmap xneg, Bitmap ypos,
            Bitmap yneg, Bitmap zpos, Bitmap zneg, MipmapControl mips, int usage) {
        return Bitmaps.createCube(rs, mips, usage, xpos, xneg, ypos, yneg, zpos, zneg);
    }

    /** The same, with no mip levels. */
    public static Allocation createCubemapFromCubeFaces(
            RenderScript rs, Bitmap xpos, Bitmap xneg, Bitmap ypos, Bitmap yneg, Bitmap zpos, Bitmap zneg) {
        return createCubemapFromCubeFaces(
                rs, xpos, xneg, ypos, yneg, zpos, zneg, MipmapControl.MIPMAP_NONE, USAGE_GRAPHICS_TEXTURE);
    }

    /** Returns its element and shape. */
    public Type getType() {
        return type;
    }

    /** Returns the type of each cell. */
    public Element getElement() {
        return type.getElement();
    }

    /** Returns the {@code USAGE_} flags that it was made with. */
    public int getUsage() {
        return usage;
    }

    /** Returns the bytes of all its cells, and of the chroma of a YUV image. */
    public int getBytesSize() {
        long bytes = type.cells() * getElement().getBytesSize();
        return (int) Math.min(type.getYuv() == 0 ? bytes : (bytes * 3 + 1) / 2, Integer.MAX_VALUE);
    }

    /** Sets whether a vector of three lanes takes three items of an array. At first it takes four. */
    public void setAutoPadding(boolean useAutoPadding) {
        autoPadding = useAutoPadding;
    }

    /** Replaces every cell from an array of the element's numbers. */
    public void copyFrom(Object array) {
        ArrayCopy.checked(this, array).writeAll();
    }

    /** The same. */
    public void copyFrom(byte[] d) {
        copyFrom((Object) d);
    }

    /** The same. */
    public void copyFrom(short[] d) {
        copyFrom((Object) d);
    }

    /** The same. */
    public void copyFrom(int[] d) {
        copyFrom((Object) d);
    }

    /** The same. */
    public void copyFrom(float[] d) {
        copyFrom((Object) d);
    }

    /** Replaces every cell with the bytes of any array of numbers. */
    public void copyFromUnchecked(Object array) {
        ArrayCopy.unchecked(this, array).writeAll();
    }

    /** The same. */
    public void copyFromUnchecked(byte[] d) {
        copyFromUnchecked((Object) d);
    }

    /** The same. */
    public void copyFromUnchecked(short[] d) {
        copyFromUnchecked((Object) d);
    }

    /** The same. */
    public void copyFromUnchecked(int[] d) {
        copyFromUnchecked((Object) d);
    }

    /** The same. */
    public void copyFromUnchecked(float[] d) {
        copyFromUnchecked((Object) d);
    }

    /** Copies every cell to an array of the element's numbers, once the work that writes them has ended. */
    public void copyTo(Object array) {
        ArrayCopy.checked(this, array).readAll();
    }

    /** The same. */
    public void copyTo(byte[] d) {
        copyTo((Object) d);
    }

    /** The same. */
    public void copyTo(short[] d) {
        copyTo((Object) d);
    }

    /** The same. */
    public void copyTo(int[] d) {
        copyTo((Object) d);
    }

    /** The same. */
    public void copyTo(float[] d) {
        copyTo((Object) d);
    }

    /** Replaces a run of cells, counted row by row. */
    public void copy1DRangeFrom(int off, int count, Object array) {
        ArrayCopy.checked(this, array).copyRun(true, off, count);
    }

    /** The same. */
    public void copy1DRangeFrom(int off, int count, byte[] d) {
        copy1DRangeFrom(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeFrom(int off, int count, short[] d) {
        copy1DRangeFrom(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeFrom(int off, int count, int[] d) {
        copy1DRangeFrom(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeFrom(int off, int count, float[] d) {
        copy1DRangeFrom(off, count, (Object) d);
    }

    /** Replaces a run of cells with the bytes of any array of numbers. */
    public void copy1DRangeFromUnchecked(int off, int count, Object array) {
        ArrayCopy.unchecked(this, array).copyRun(true, off, count);
    }

    /** The same. */
    public void copy1DRangeFromUnchecked(int off, int count, byte[] d) {
        copy1DRangeFromUnchecked(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeFromUnchecked(int off, int count, short[] d) {
        copy1DRangeFromUnchecked(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeFromUnchecked(int off, int count, int[] d) {
        copy1DRangeFromUnchecked(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeFromUnchecked(int off, int count, float[] d) {
        copy1DRangeFromUnchecked(off, count, (Object) d);
    }

    /** Copies a run of cells out. */
    public void copy1DRangeTo(int off, int count, Object array) {
        ArrayCopy.checked(this, array).copyRun(false, off, count);
    }

    /** The same. */
    public void copy1DRangeTo(int off, int count, byte[] d) {
        copy1DRangeTo(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeTo(int off, int count, short[] d) {
        copy1DRangeTo(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeTo(int off, int count, int[] d) {
        copy1DRangeTo(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeTo(int off, int count, float[] d) {
        copy1DRangeTo(off, count, (Object) d);
    }

    /** Copies the bytes of a run of cells to any array of numbers. */
    public void copy1DRangeToUnchecked(int off, int count, Object array) {
        ArrayCopy.unchecked(this, array).copyRun(false, off, count);
    }

    /** The same. */
    public void copy1DRangeToUnchecked(int off, int count, byte[] d) {
        copy1DRangeToUnchecked(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeToUnchecked(int off, int count, short[] d) {
        copy1DRangeToUnchecked(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeToUnchecked(int off, int count, int[] d) {
        copy1DRangeToUnchecked(off, count, (Object) d);
    }

    /** The same. */
    public void copy1DRangeToUnchecked(int off, int count, float[] d) {
        copy1DRangeToUnchecked(off, count, (Object) d);
    }

    /** Replaces a rectangle of cells. */
    public void copy2DRangeFrom(int xoff, int yoff, int w, int h, Object array) {
        ArrayCopy.checked(this, array).copy(true, shape.rectangle(xoff, yoff, w, h));
    }

    /** The same. */
    public void copy2DRangeFrom(int xoff, int yoff, int w, int h, byte[] d) {
        copy2DRangeFrom(xoff, yoff, w, h, (Object) d);
    }

    /** The same. */
    public void copy2DRangeFrom(int xoff, int yoff, int w, int h, short[] d) {
        copy2DRangeFrom(xoff, yoff, w, h, (Object) d);
    }

    /** The same. */
    public void copy2DRangeFrom(int xoff, int yoff, int w, int h, int[] d) {
        copy2DRangeFrom(xoff, yoff, w, h, (Object) d);
    }

    /** The same. */
    public void copy2DRangeFrom(int xoff, int yoff, int w, int h, float[] d) {
        copy2DRangeFrom(xoff, yoff, w, h, (Object) d);
    }

    /** Copies a rectangle of cells out. */
    public void copy2DRangeTo(int xoff, int yoff, int w, int h, Object array) {
        ArrayCopy.checked(this, array).copy(false, shape.rectangle(xoff, yoff, w, h));
    }

    /** The same. */
    public void copy2DRangeTo(int xoff, int yoff, int w, int h, byte[] d) {
        copy2DRangeTo(xoff, yoff, w, h, (Object) d);
    }

    /** The same. */
    public void copy2DRangeTo(int xoff, int yoff, int w, int h, short[] d) {
        copy2DRangeTo(xoff, yoff, w, h, (Object) d);
    }

    /** The same. */
    public void copy2DRangeTo(int xoff, int yoff, int w, int h, int[] d) {
        copy2DRangeTo(xoff, yoff, w, h, (Object) d);
    }

    /** The same. */
    public void copy2DRangeTo(int xoff, int yoff, int w, int h, float[] d) {
        copy2DRangeTo(xoff, yoff, w, h, (Object) d);
    }

    /** Replaces a box of cells. */
    public void copy3DRangeFrom(int xoff, int yoff, int zoff, int w, int h, int d, Object array) {
        ArrayCopy.checked(this, array).copy(true, shape.part(xoff, yoff, zoff, w, h, d));
    }

    /** Copies a box of cells out. */
    public void copy3DRangeTo(int xoff, int yoff, int zoff, int w, int h, int d, Object array) {
        ArrayCopy.checked(this, array).copy(false, shape.part(xoff, yoff, zoff, w, h, d));
    }

    /** Replaces every cell with a handle to an object. */
    public void copyFrom(BaseObj[] d) {
        if (!getElement().getDataType().isBetween(Element.DataType.RS_ELEMENT, Element.DataType.RS_FONT)) {
            throw new RSIllegalArgumentException("Objects do not match an allocation of " + getElement().name());
        }
        if (d.length != shape.whole().cells()) {
            throw new RSIllegalArgumentException(d.length + " objects do not fill " + shape.whole().cells() + " cells");
        }
        FieldPacker packer = new FieldPacker(d.length * getElement().getBytesSize());
        Arrays.stream(d).forEachOrdered(packer::addObj);
        setFromFieldPacker(0, packer);
    }

    /** Replaces every cell from an allocation of an equal type. */
    public void copyFrom(Allocation a) {
        if (!type.equals(a.type)) {
            throw new RSIllegalArgumentException("The two allocations have different types");
        }
        if (type.isYuvImage()) {
            byte[] planes = new byte[(shape.width + 1) * (shape.height + 1) * 3 / 2];
            a.copyTo(planes);
            copyFrom(planes);
        } else {
            copyCells(shape.whole(), a, 0, 0, 0);
        }
    }

    /** Replaces cells of the first row from another allocation's first row. */
    public void copy1DRangeFrom(int off, int count, Allocation data, int dataOff) {
        copy2DRangeFrom(off, 0, count, 1, data, dataOff, 0);
    }

    /** Replaces a rectangle of cells from another allocation, or from elsewhere in this one. */
    public void copy2DRangeFrom(int xoff, int yoff, int w, int h, Allocation data, int dataXoff, int dataYoff) {
        copyCells(shape.rectangle(xoff, yoff, w, h), data, dataXoff, dataYoff, 0);
    }

    /** Replaces a box of cells from another allocation, or from elsewhere in this one. */
    public void copy3DRangeFrom(int xoff, int yoff, int zoff, int w, int h, int d,
            Allocation data, int dataXoff, int dataYoff, int dataZoff) {
        copyCells(shape.part(xoff, yoff, zoff, w, h, d), data, dataXoff, dataYoff, dataZoff);
    }

    /** Replaces every cell from a bitmap of the same size and format. */
    public void copyFrom(Bitmap b) {
        Bitmaps.write(this, b);
    }

    /** Replaces a rectangle of cells from a bitmap of the same format. */
    public void copy2DRangeFrom(int xoff, int yoff, Bitmap data) {
        Bitmaps.write(this, xoff, yoff, data);
    }

    /** Copies every cell to a bitmap of the same size and format. */
    public void copyTo(Bitmap b) {
        Bitmaps.read(this, b);
    }

    /** Replaces whole cells, from {@code xoff} on, with what a packer holds before its position. */
    public void setFromFieldPacker(int xoff, FieldPacker fp) {
        PackerCopy.writeCells(this, xoff, fp);
    }

    /** Replaces one member of a cell that is a struct. */
    public void setFromFieldPacker(int xoff, int componentNumber, FieldPacker fp) {
        PackerCopy.writeMember(this, xoff, componentNumber, fp);
    }

    /** The same, in up to three dimensions. */
    public void setFromFieldPacker(int xoff, int yoff, int zoff, int componentNumber, FieldPacker fp) {
        shape.part(xoff, yoff, zoff, 1, 1, 1);
        PackerCopy.writeMember(this, ((long) zoff * shape.height + yoff) * shape.width + xoff, componentNumber, fp);
    }

    /** Returns a read-only copy of the cells as they are now. The cells themselves may be on a GPU. */
    public ByteBuffer getByteBuffer() {
        Box all = shape.whole();
        byte[] bytes = new byte[Math.toIntExact(all.cells() * getElement().getBytesSize())];
        transfer(false, cells -> Native.copyArray(cells, false, all.bounds(), bytes, 0, bytes.length, false));
        return ByteBuffer.wrap(bytes).asReadOnlyBuffer();
    }

    /** Returns the bytes from one row to the next in {@link #getByteBuffer}. */
    public long getStride() {
        return (long) shape.width * getElement().getBytesSize();
    }

    /** Computes each mip level, if it has any, from the one before. */
    public void generateMipmaps() {
        if (type.hasMipmaps()) {
            transfer(true, Native::generateMipmaps);
        }
    }

    /** Changes the length of a plain allocation of one dimension. New cells are zeros. */
    public void resize(int dimX) {
        if (type.getY() > 0 || type.hasMipmaps()) {
            throw new RSInvalidStateException("Only an allocation of one dimension, with no mip levels, is resized");
        }
        transfer(true, cells -> {
            replaceCells(rs.ownLarge((long) dimX * getElement().getBytesSize(), () -> Native.resize(cells, dimX)));
            type = type.withWidth(dimX);
            shape = Box.shapeOf(type);
        });
    }

    /**
     * Brings an allocation with {@link #USAGE_SHARED} and its bitmap in step: from the bitmap if that has changed since
     * they last were, and otherwise to it. Other allocations need no such call.
     */
    public void syncAll(int srcLocation) {
        int sources = USAGE_SCRIPT | USAGE_GRAPHICS_TEXTURE | USAGE_GRAPHICS_VERTEX | USAGE_GRAPHICS_CONSTANTS;
        if (Integer.bitCount(srcLocation) != 1 || (srcLocation & (sources | USAGE_SHARED)) == 0) {
            throw new RSIllegalArgumentException("The source must be one usage that has memory");
        }
        validate(rs);
        Bitmaps.Shared bitmap = shared;
        if (bitmap != null) {
            bitmap.synchronize(this);
        }
    }

    /** Returns the surface that a producer of frames fills, for an allocation with {@link #USAGE_IO_INPUT}. */
    public Surface getSurface() {
        return surfaces.input();
    }

    /** Sets what hears of each new frame, or null. */
    public void setOnBufferAvailableListener(OnBufferAvailableListener callback) {
        surfaces.listen(callback);
    }

    /** Replaces the cells with the oldest frame that waits. If none does, they stay as they are. */
    public void ioReceive() {
        surfaces.receive();
    }

    /** Returns the time of the last frame received, in nanoseconds, or -1. */
    public long getTimeStamp() {
        return surfaces.timeStamp;
    }

    /** Sets the surface that an allocation with {@link #USAGE_IO_OUTPUT} sends to, or null. */
    public void setSurface(Surface sur) {
        surfaces.setOutput(sur);
    }

    /** Sends the cells to the surface as a frame, once the work that writes them has ended. */
    public void ioSend() {
        surfaces.send();
    }

    /** The support library's other name for {@link #ioSend}. */
    public void ioSendOutput() {
        ioSend();
    }

    private void copyCells(Box to, Allocation from, int x, int y, int z) {
        int[] bounds = from.shape.part(x, y, z, to.width, to.height, to.depth).bounds();
        if (to.cells() > 0) {
            transfer(true, cells -> Native.copyCells(cells, new int[] {to.x, to.y, to.z}, from.handleFor(rs), bounds));
        }
    }

    void copyRows(boolean write, Box box, ByteBuffer rows, int stride) {
        int[] size = {box.height, box.width * getElement().getBytesSize(), stride};
        transfer(write, cells -> Native.copyRows(cells, write, box.bounds(), rows, size));
    }

    /** Makes a native call on the cells. For a read it first waits, so that no array is pinned meanwhile. */
    void transfer(boolean write, Consumer<Handle> copy) {
        synchronized (rs.lock) {
            if (!write) {
                rs.finish();
            }
            copy.accept(handleFor(rs));
        }
    }

    /** Takes other cells, as do the globals that it is bound to. */
    void replaceCells(Handle cells) {
        Handle old = handle;
        handle = cells;
        if (old != null) {
            rs.scripts.forEach(script -> script.rebind(this));
            old.release();
        }
    }

    /** Makes the next use of the cells wait for a reduction, and find its result. */
    void expect(Handle result) {
        pendingResult = result;
    }

    @Override
    Handle nativeSide() {
        if (pendingResult != null) {
            Native.storeResult(pendingResult, handle);
            pendingResult.release();
            pendingResult = null;
        }
        return handle;
    }

    @Override
    void release() {
        surfaces.disconnect();
        shared = null;
        if (pendingResult != null) {
            pendingResult.release();
        }
        super.release();
    }
}
