package androidx.renderscript;

import java.lang.reflect.Array;

/** A copy between an allocation and an array of numbers. Native code relies on the checks here. */
final class ArrayCopy {
    private final Allocation allocation;
    private final Object array;
    private final long arrayBytes;
    private final boolean threeLanes;
    /** The bytes that a cell takes in the array. */
    private final int cellBytes;

    private ArrayCopy(Allocation allocation, Object array, boolean autoPadding) {
        Element element = allocation.getElement();
        this.allocation = allocation;
        this.array = array;
        arrayBytes = (long) itemBytes(array) * Array.getLength(array);
        threeLanes = autoPadding && element.getVectorSize() == 3 && !element.getDataType().isPacked();
        cellBytes = threeLanes ? element.getBytesSize() / 4 * 3 : element.getBytesSize();
    }

    static ArrayCopy unchecked(Allocation allocation, Object array) {
        return new ArrayCopy(allocation, array, allocation.autoPadding);
    }

    /** For bytes that are laid out as a script has them, whatever the allocation's setting. */
    static ArrayCopy padded(Allocation allocation, byte[] bytes) {
        return new ArrayCopy(allocation, bytes, false);
    }

    /** Integers fit whatever their sign, and a {@code half} comes as its bits. */
    static ArrayCopy checked(Allocation allocation, Object array) {
        Element.DataType lane = allocation.getElement().getDataType();
        boolean sameKind = array instanceof float[] || array instanceof double[]
                ? lane.isBetween(Element.DataType.FLOAT_32, Element.DataType.FLOAT_64)
                : lane.isBetween(Element.DataType.SIGNED_8, Element.DataType.UNSIGNED_64)
                        || lane == Element.DataType.FLOAT_16;
        if (itemBytes(array) != lane.size || !sameKind) {
            throw new RSIllegalArgumentException("A " + array.getClass().getSimpleName()
                    + " does not match an allocation of " + allocation.getElement().name());
        }
        return new ArrayCopy(allocation, array, allocation.autoPadding);
    }

    private static int itemBytes(Object array) {
        Class<?> kind = array.getClass();
        if (kind == byte[].class) {
            return 1;
        } else if (kind == short[].class) {
            return 2;
        } else if (kind == int[].class || kind == float[].class) {
            return 4;
        } else if (kind == long[].class || kind == double[].class) {
            return 8;
        }
        throw new RSIllegalArgumentException("A " + kind.getSimpleName() + " is no array of numbers");
    }

    void writeAll() {
        copyAll(true);
    }

    void readAll() {
        copyAll(false);
    }

    /** As on Android, an array that has room only for the luma of a YUV image will do. */
    private void copyAll(boolean write) {
        Box all = allocation.shape.whole();
        long withChroma = all.cells() + 2L * ((all.width + 1) / 2) * ((all.height + 1) / 2);
        if (allocation.getType().isYuvImage() && arrayBytes >= withChroma) {
            allocation.transfer(write, cells -> Native.copyArray(cells, write, null, array, 0, withChroma, false));
        } else {
            copy(write, all);
        }
    }

    void copy(boolean write, Box box) {
        requireRoom(box.cells());
        if (box.cells() > 0) {
            allocation.transfer(write, cells -> copyPiece(cells, write, box, 0));
        }
    }

    /** A run may start and end within a row, so it goes in pieces: part of a row, or whole rows of one slice. */
    void copyRun(boolean write, int first, int count) {
        Box all = allocation.shape.whole();
        if (first < 0 || count < 1 || count > all.cells() - first) {
            throw new RSIllegalArgumentException(count + " cells from " + first + " are no run within " + all.cells());
        }
        requireRoom(count);
        allocation.transfer(write, cells -> {
            for (int done = 0; done < count; ) {
                long row = ((long) first + done) / all.width;
                int x = (int) (((long) first + done) % all.width);
                int y = (int) (row % all.height);
                int width = Math.min(count - done, all.width - x);
                int rows = width < all.width ? 1 : Math.min((count - done) / width, all.height - y);
                copyPiece(cells, write, new Box(x, y, (int) (row / all.height), width, rows, 1), done);
                done += width * rows;
            }
        });
    }

    private void copyPiece(Handle cells, boolean write, Box box, long cellsBefore) {
        long start = cellsBefore * cellBytes;
        Native.copyArray(cells, write, box.bounds(), array, start, box.cells() * cellBytes, threeLanes);
    }

    private void requireRoom(long cells) {
        if (arrayBytes < cells * cellBytes) {
            throw new RSIllegalArgumentException(
                    "The array has " + arrayBytes + " bytes, but " + cells + " cells take " + cells * cellBytes);
        }
    }
}
