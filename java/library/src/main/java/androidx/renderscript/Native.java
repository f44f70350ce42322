package androidx.renderscript;

import java.nio.ByteBuffer;

/**
 * The methods of the crate {@code rsc-jni}, and those that it calls back.
 *
 * <p>No signature names a class of this package, so one native library serves whatever name the package has. Unless
 * it says otherwise, an {@code Object} is a {@link Handle}, and a {@code long} result is the number for a new one.
 * {@code bounds} has a start and an end for each axis, where an end of 0, or null, means all. {@code bytes},
 * {@code offsets} and {@code objects} are the contents of a {@link FieldPacker}.
 */
final class Native {
    private Native() {}

    /** A script did something that it may not. Such an error goes to the context's error handler, if it has one. */
    static final class Fault extends RSRuntimeException {
        private static final long serialVersionUID = 1;

        Fault(String message) {
            super(message);
        }
    }

    /** Native memory ran out, which a collection may mend. */
    static final class OutOfMemory extends RSRuntimeException {
        private static final long serialVersionUID = 1;

        OutOfMemory(String message) {
            super(message);
        }
    }

    /** Makes what native code throws. The kinds are those of {@code failure.rs}. */
    static Throwable exception(int kind, String message) {
        switch (kind) {
            case 1:
                return new RSIllegalArgumentException(message);
            case 2:
                return new RSInvalidStateException(message);
            case 3:
                return new RSDriverException(message);
            case 4:
                return new Fault(message);
            case 5:
                return new OutOfMemory(message);
            default:
                return new RSRuntimeException(message);
        }
    }

    /** Takes what a script sent with {@code rsSendToClient}. */
    static void deliver(Object inbox, int id, byte[] data) {
        ((Device.Inbox) inbox).receive(id, data);
    }

    static native void release(long id);

    /** The bytes of native and device memory in use. */
    static native long footprint();

    static native void warn(String text);

    /** Lets a test see what becomes of a bug in native code. */
    static native void panic();

    /** {@code inbox} is a {@link Device.Inbox}. */
    static native long createContext(Object inbox, boolean checked, boolean hostOnly, String cacheFolder);

    static native void finish(Object context);

    static native void prepareForExit();

    static native String describe(Object context);

    static native String testDevices();

    static native void setTimeZone(Object context, String name);

    static native long createElement(int dataType, int dataKind, int lanes);

    /** {@code names} are strings. */
    static native long createStruct(int size, Object[] elements, Object[] names, int[] counts, int[] offsets);

    static native long createType(Object element, int[] size, boolean mipmaps, boolean faces, int yuv);

    static native long createSampler(int minification, int magnification, int wrapS, int wrapT, float anisotropy);

    static native long createAllocation(Object context, Object type);

    static native long view(Object allocation, int level, int face, int[] bounds);

    static native long resize(Object allocation, int width);

    static native void generateMipmaps(Object allocation);

    static native void copyCells(Object target, int[] at, Object source, int[] bounds);

    static native void writePacker(
            Object allocation, long cell, int skip, byte[] bytes, int[] offsets, Object[] objects);

    /** {@code array} must be a primitive array that has the bytes from {@code start} to {@code start + length}. */
    static native void copyArray(
            Object allocation, boolean write, int[] bounds, Object array, long start, long length, boolean threeLanes);

    /** {@code size} is the number of rows, the bytes of each, and their stride in the buffer. */
    static native void copyRows(Object allocation, boolean write, int[] bounds, ByteBuffer rows, int[] size);

    static native void writePlanes(Object allocation, ByteBuffer y, ByteBuffer u, ByteBuffer v, int[] strides);

    static native ByteBuffer newBuffer(int size);

    /** Must be called once for each result of {@link #newBuffer}, after its last use. */
    static native void freeBuffer(ByteBuffer buffer);

    static native long loadProgram(String base64);

    static native long createScript(Object context, Object program);

    static native void setBits(Object script, int slot, long bits);

    static native void setValue(Object script, int slot, byte[] bytes, int[] offsets, Object[] objects);

    static native void setObject(Object script, int slot, Object handle);

    static native byte[] getValue(Object script, int slot);

    static native byte[] initialValue(Object program, int slot);

    static native void invoke(Object script, int slot, byte[] bytes, int[] offsets, Object[] objects);

    static native void launch(
            Object script, int slot, Object[] inputs, Object output, int[] bounds,
            byte[] bytes, int[] offsets, Object[] objects);

    static native long reduce(Object script, int slot, Object[] inputs, int[] bounds);

    static native void storeResult(Object pending, Object allocation);

    static native long createIntrinsic(Object context, String name);

    static native void setParameter(Object intrinsic, String name, byte[] bytes);

    static native void setTable(Object intrinsic, Object table);

    static native void setOperand(Object intrinsic, Object allocation);

    static native void runIntrinsic(Object intrinsic, String operation, Object[] inputs, Object output, int[] bounds);

    static native boolean isChainable(Object script, int slot, int inputs);

    static native long createChain(Object[] scripts, int[] slots, int[] feeds);

    static native void runChain(Object chain, Object[] inputs, Object output);
}
