package androidx.renderscript;

import java.util.Arrays;
import java.util.List;

/** The element and the shape of an allocation. Types that describe the same are equal. */
public class Type extends BaseObj {
    private static final int NV21 = 0x11;
    private static final int YV12 = 0x32315659;
    private static final int YUV_420_888 = 0x23;

    private final Element element;
    private final int x;
    private final int y;
    private final int z;
    private final boolean mipmaps;
    private final boolean faces;
    private final int yuv;

    /** A face of a cube map. */
    public enum CubemapFace {
        POSITIVE_X(0),
        NEGATIVE_X(1),
        POSITIVE_Y(2),
        NEGATIVE_Y(3),
        POSITIVE_Z(4),
        NEGATIVE_Z(5),
        /** Android's first spelling of {@link #POSITIVE_X}. */
        POSITVE_X(0),
        /** Android's first spelling of {@link #POSITIVE_Y}. */
        POSITVE_Y(2),
        /** Android's first spelling of {@link #POSITIVE_Z}. */
        POSITVE_Z(4);

        final int index;

        CubemapFace(int index) {
            this.index = index;
        }
    }

    /** Describes a type, which starts as one cell. */
    public static class Builder {
        private final RenderScript rs;
        private final Element element;
        private int x = 1;
        private int y;
        private int z;
        private boolean mipmaps;
        private boolean faces;
        private int yuv;

        /** Starts a type of this element. */
        public Builder(RenderScript rs, Element e) {
            this.rs = rs;
            this.element = e;
            if (e.isDestroyed()) {
                throw new RSIllegalArgumentException("The element was destroyed");
            }
        }

        /** Sets the width. */
        public Builder setX(int value) {
            x = dimension("X", value);
            return this;
        }

        /** Sets the height. */
        public Builder setY(int value) {
            y = dimension("Y", value);
            return this;
        }

        /** Sets the depth. */
        public Builder setZ(int value) {
            z = dimension("Z", value);
            return this;
        }

        /** Sets whether there are mip levels, each half the size of the last, down to one cell. */
        public Builder setMipmaps(boolean value) {
            mipmaps = value;
            return this;
        }

        /** Sets whether there are the six faces of a cube. */
        public Builder setFaces(boolean value) {
            faces = value;
            return this;
        }

        /** Makes it an image in {@code ImageFormat.NV21}, {@code YV12} or {@code YUV_420_888}. */
        public Builder setYuvFormat(int yuvFormat) {
            if (yuvFormat != NV21 && yuvFormat != YV12 && yuvFormat != YUV_420_888) {
                throw new RSIllegalArgumentException("The format " + yuvFormat + " is not NV21, YV12 or YUV_420_888");
            }
            yuv = yuvFormat;
            return this;
        }

        /** Makes the type. The builder may be changed and used again. */
        public Type create() {
            if (z > 0 && y == 0) {
                throw new RSInvalidStateException("A type with a Z dimension needs a Y dimension");
            }
            if (faces && (y == 0 || z > 0)) {
                throw new RSInvalidStateException("A cube map has two dimensions");
            }
            if (yuv != 0 && (z > 0 || faces || mipmaps)) {
                throw new RSInvalidStateException("A YUV image has no Z dimension, faces or mip levels");
            }
            element.validate(rs);
            return new Type(element, x, y, z, mipmaps, faces, yuv);
        }

        private static int dimension(String axis, int value) {
            if (value < 1) {
                throw new RSIllegalArgumentException("The " + axis + " dimension must be at least 1, not " + value);
            }
            return value;
        }
    }

    private Type(Element element, int x, int y, int z, boolean mipmaps, boolean faces, int yuv) {
        super(element.rs);
        this.element = element;
        this.x = x;
        this.y = y;
        this.z = z;
        this.mipmaps = mipmaps;
        this.faces = faces;
        this.yuv = yuv;
    }

    /** Makes a type of one dimension. */
    public static Type createX(RenderScript rs, Element e, int dimX) {
        requireCells(dimX);
        return new Builder(rs, e).setX(dimX).create();
    }

    /** Makes a type of two dimensions. */
    public static Type createXY(RenderScript rs, Element e, int dimX, int dimY) {
        requireCells(dimX, dimY);
        return new Builder(rs, e).setX(dimX).setY(dimY).create();
    }

    /** Makes a type of three dimensions. */
    public static Type createXYZ(RenderScript rs, Element e, int dimX, int dimY, int dimZ) {
        requireCells(dimX, dimY, dimZ);
        return new Builder(rs, e).setX(dimX).setY(dimY).setZ(dimZ).create();
    }

    private static void requireCells(int... dimensions) {
        for (int cells : dimensions) {
            if (cells < 1) {
                throw new RSInvalidStateException("A dimension must be at least 1, not " + cells);
            }
        }
    }

    /** Returns the type of each cell. */
    public Element getElement() {
        return element;
    }

    /** Returns the width. */
    public int getX() {
        return x;
    }

    /** Returns the height, or 0 in one dimension. */
    public int getY() {
        return y;
    }

    /** Returns the depth, or 0 in fewer than three dimensions. */
    public int getZ() {
        return z;
    }

    /** Returns the {@code ImageFormat} of a YUV image, or 0. */
    public int getYuv() {
        return yuv;
    }

    /** Returns whether it has mip levels. */
    public boolean hasMipmaps() {
        return mipmaps;
    }

    /** Returns whether it is a cube map. */
    public boolean hasFaces() {
        return faces;
    }

    /** Returns the number of cells in all levels of all faces. */
    public int getCount() {
        return (int) Math.min(cells(), Integer.MAX_VALUE);
    }

    long cells() {
        // No product of three dimensions overflows a double, and all that an allocation can have are exact in one.
        double cells = 0;
        for (int level = 0; level == 0 || mipmaps && (x | y | z) >> level > 0; level++) {
            cells += (double) Math.max(x >> level, 1) * Math.max(y >> level, 1) * Math.max(z >> level, 1);
        }
        return (long) (faces ? 6 * cells : cells);
    }

    /** Whether it has chroma planes. Apps also give a YUV format to a plain row of bytes. */
    boolean isYuvImage() {
        return yuv != 0 && y > 0;
    }

    /** The same with another width, whether or not the element has been destroyed since. */
    Type withWidth(int width) {
        return new Type(element, width, y, z, mipmaps, faces, yuv);
    }

    /** A new native type, for the caller to release. */
    Handle describe() {
        int[] size = {x, y, z};
        Handle cell = element.describe();
        try {
            return rs.own(() -> Native.createType(cell, size, mipmaps, faces, isYuvImage() ? yuv : 0));
        } finally {
            cell.release();
        }
    }

    @Override
    Handle nativeSide() {
        if (handle == null) {
            handle = describe();
        }
        return handle;
    }

    private List<Object> facts() {
        return Arrays.asList(element, x, y, z, mipmaps, faces, yuv);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Type && facts().equals(((Type) other).facts());
    }

    @Override
    public int hashCode() {
        return facts().hashCode();
    }
}
