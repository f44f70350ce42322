package androidx.renderscript;

/** A window on one mip level of one face of another allocation. It shares the cells, and can be moved. */
public class AllocationAdapter extends Allocation {
    private static final int LEVEL = 0;
    private static final int FACE = 1;
    private static final int X = 2;
    private static final int Y = 3;
    private static final int Z = 4;

    private final Allocation whole;
    /** The level, the face, and the first cell's x, y and z. */
    private int[] place = new int[5];

    private AllocationAdapter(RenderScript rs, Allocation whole, Type window) {
        super(rs, window, whole.getUsage() & ~(USAGE_IO_INPUT | USAGE_IO_OUTPUT));
        this.whole = whole;
    }

    /** Makes a window on the first row. */
    public static AllocationAdapter create1D(RenderScript rs, Allocation a) {
        return createTyped(rs, a, Type.createX(rs, a.getElement(), a.getType().getX()));
    }

    /** Makes a window on the first slice. */
    public static AllocationAdapter create2D(RenderScript rs, Allocation a) {
        return createTyped(rs, a, Type.createXY(rs, a.getElement(), a.getType().getX(), a.getType().getY()));
    }

    /** Makes a window of this type, which has the allocation's element and fits within it. */
    public static AllocationAdapter createTyped(RenderScript rs, Allocation a, Type t) {
        Type outer = a.getType();
        require(!(a instanceof AllocationAdapter), "An adapter cannot look into another");
        require(a.getElement().equals(t.getElement()), "An adapter has the element of its allocation");
        require(!t.hasFaces() && !t.hasMipmaps(), "An adapter has one face and one mip level");
        require(t.getX() <= outer.getX() && t.getY() <= outer.getY() && t.getZ() <= outer.getZ(),
                "An adapter cannot be larger than its allocation");
        AllocationAdapter adapter = new AllocationAdapter(rs, a, t);
        adapter.move(LEVEL, 0);
        return adapter;
    }

    /** Moves to a mip level, which cuts the window off where it is the smaller. */
    public void setLOD(int lod) {
        require(whole.getType().hasMipmaps(), "The allocation has no mip levels");
        move(LEVEL, lod);
    }

    /** Moves to a face. */
    public void setFace(Type.CubemapFace cf) {
        require(whole.getType().hasFaces(), "The allocation has no faces");
        if (cf == null) {
            throw new RSIllegalArgumentException("The face is null");
        }
        move(FACE, cf.index);
    }

    /** Moves to a column. */
    public void setX(int x) {
        moveAlong(X, x, getType().getX(), whole.getType().getX());
    }

    /** Moves to a row. */
    public void setY(int y) {
        moveAlong(Y, y, getType().getY(), whole.getType().getY());
    }

    /** Moves to a slice. */
    public void setZ(int z) {
        moveAlong(Z, z, getType().getZ(), whole.getType().getZ());
    }

    /** Always throws: an adapter has no cells of its own. */
    @Override
    public void resize(int dimX) {
        throw new RSInvalidStateException("An adapter cannot be resized");
    }

    private void moveAlong(int axis, int start, int window, int outer) {
        require(start >= 0 && start <= outer - Math.max(window, 1), "The window would leave the allocation");
        move(axis, start);
    }

    private void move(int what, int value) {
        synchronized (rs.lock) {
            validate(rs);
            int[] next = place.clone();
            next[what] = value;
            Box window = Box.shapeOf(getType());
            Box outer = whole.shape;
            Box cut = new Box(0, 0, 0,
                    cut(window.width, next[X], outer.width, next[LEVEL]),
                    cut(window.height, next[Y], outer.height, next[LEVEL]),
                    cut(window.depth, next[Z], outer.depth, next[LEVEL]));
            Box size = cut.whole();
            int[] bounds = new Box(next[X], next[Y], next[Z], size.width, size.height, size.depth).bounds();
            replaceCells(rs.own(() -> Native.view(whole.handleFor(rs), next[LEVEL], next[FACE], bounds)));
            place = next;
            shape = cut;
        }
    }

    /** The window's extent on an axis. One that starts past the level's end keeps a cell, which is then refused. */
    private static int cut(int window, int start, int outer, int level) {
        return Math.min(window, Math.max((outer >> level) - start, 1));
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new RSInvalidStateException(otherwise);
        }
    }
}
