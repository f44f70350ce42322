package androidx.renderscript;

/** A box of cells. As the shape of an allocation, it has a height or a depth of 0 for an axis that is absent. */
final class Box {
    final int x;
    final int y;
    final int z;
    final int width;
    final int height;
    final int depth;

    Box(int x, int y, int z, int width, int height, int depth) {
        this.x = x;
        this.y = y;
        this.z = z;
        this.width = width;
        this.height = height;
        this.depth = depth;
    }

    static Box shapeOf(Type type) {
        return new Box(0, 0, 0, type.getX(), type.getY(), type.getZ());
    }

    /** All of this shape, with 1 for an absent axis. */
    Box whole() {
        return new Box(0, 0, 0, width, Math.max(height, 1), Math.max(depth, 1));
    }

    Box rectangle(int left, int top, int columns, int rows) {
        return part(left, top, 0, columns, rows, 1);
    }

    /** A box within this shape. */
    Box part(int left, int top, int front, int columns, int rows, int slices) {
        Box all = whole();
        Box part = new Box(left, top, front, columns, rows, slices);
        if ((left | top | front | columns | rows | slices) < 0
                || columns > all.width - left || rows > all.height - top || slices > all.depth - front) {
            throw new RSIllegalArgumentException("The cells " + part + " do not lie within " + all);
        }
        return part;
    }

    long cells() {
        return (long) width * height * depth;
    }

    /** As {@link Native} takes it. The box must not be empty. */
    int[] bounds() {
        return new int[] {x, x + width, y, y + height, z, z + depth};
    }

    @Override
    public String toString() {
        return width + " x " + height + " x " + depth + " at (" + x + ", " + y + ", " + z + ")";
    }
}
