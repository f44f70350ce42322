package androidx.renderscript;

import java.util.Arrays;
import java.util.List;

/**
 * The type of a cell: a number, a vector, a pixel, a matrix, a handle or a struct.
 *
 * <p>Elements that describe the same are equal. A vector of three lanes takes the room of four.
 */
public class Element extends BaseObj {
    private final DataType type;
    private final DataKind kind;
    private final int lanes;
    private final int size;
    /** Null unless it is a struct. */
    private final List<Members.Member> members;

    /** What a cell, or each lane of it, holds. */
    public enum DataType {
        /** A struct. */
        NONE(0, 0),
        FLOAT_16(1, 2), FLOAT_32(2, 4), FLOAT_64(3, 8),
        SIGNED_8(4, 1), SIGNED_16(5, 2), SIGNED_32(6, 4), SIGNED_64(7, 8),
        UNSIGNED_8(8, 1), UNSIGNED_16(9, 2), UNSIGNED_32(10, 4), UNSIGNED_64(11, 8),
        BOOLEAN(12, 1),
        UNSIGNED_5_6_5(13, 2), UNSIGNED_5_5_5_1(14, 2), UNSIGNED_4_4_4_4(15, 2),
        MATRIX_4X4(16, 64), MATRIX_3X3(17, 36), MATRIX_2X2(18, 16),
        RS_ELEMENT(1000, 32), RS_TYPE(1001, 32), RS_ALLOCATION(1002, 32), RS_SAMPLER(1003, 32), RS_SCRIPT(1004, 32),
        RS_MESH(1005, 32), RS_PROGRAM_FRAGMENT(1006, 32), RS_PROGRAM_VERTEX(1007, 32), RS_PROGRAM_RASTER(1008, 32),
        RS_PROGRAM_STORE(1009, 32), RS_FONT(1010, 32);

        /** Its {@code rs_data_type}. */
        final int code;
        final int size;

        DataType(int code, int size) {
            this.code = code;
            this.size = size;
        }

        boolean isBetween(DataType first, DataType last) {
            return code >= first.code && code <= last.code;
        }

        boolean isPacked() {
            return isBetween(UNSIGNED_5_6_5, UNSIGNED_4_4_4_4);
        }
    }

    /** What a pixel's lanes mean. */
    public enum DataKind {
        /** It is no pixel. */
        USER(0, 1),
        PIXEL_L(7, 1), PIXEL_A(8, 1), PIXEL_LA(9, 2), PIXEL_RGB(10, 3), PIXEL_RGBA(11, 4), PIXEL_DEPTH(12, 2),
        PIXEL_YUV(13, 1);

        /** Its {@code rs_data_kind}. */
        final int code;
        final int lanes;

        DataKind(int code, int lanes) {
            this.code = code;
            this.lanes = lanes;
        }
    }

    /** Describes a struct. Members lie end to end; one whose name starts with {@code #} is padding, and is hidden. */
    public static class Builder {
        private final RenderScript rs;
        private final Members members = new Members();
        private boolean afterThreeLanes;

        /** Starts a struct with no members. */
        public Builder(RenderScript rs) {
            this.rs = rs;
        }

        /** Adds a member that is an array. */
        public Builder add(Element element, String name, int arraySize) {
            if (arraySize < 1) {
                throw new RSIllegalArgumentException("The array " + name + " cannot have " + arraySize + " items");
            }
            element.validate(rs);
            // Such padding stands for the fourth lane, which the vector's own size already has.
            boolean redundant = afterThreeLanes && name.startsWith("#padding_");
            afterThreeLanes = !redundant && element.lanes == 3;
            if (!redundant) {
                members.add(element, name, arraySize);
            }
            return this;
        }

        /** Adds a member. */
        public Builder add(Element element, String name) {
            return add(element, name, 1);
        }

        /** Makes the element. The builder may be added to and used again. */
        public Element create() {
            return new Element(rs, DataType.NONE, DataKind.USER, 1, members.size(), members.list());
        }
    }

    private Element(RenderScript rs, DataType type, DataKind kind, int lanes, int size, List<Members.Member> members) {
        super(rs);
        this.type = type;
        this.kind = kind;
        this.lanes = lanes;
        this.size = size;
        this.members = members;
    }

    private Element(RenderScript rs, DataType type, DataKind kind, int lanes) {
        this(rs, type, kind, lanes, type.isPacked() ? type.size : type.size * (lanes == 3 ? 4 : lanes), null);
    }

    /** Makes a vector of two to four numbers or booleans. */
    public static Element createVector(RenderScript rs, DataType dt, int size) {
        if (size < 2 || size > 4) {
            throw new RSIllegalArgumentException("A vector has 2 to 4 lanes, not " + size);
        }
        if (!dt.isBetween(DataType.FLOAT_16, DataType.BOOLEAN)) {
            throw new RSIllegalArgumentException("There is no vector of " + dt);
        }
        return new Element(rs, dt, DataKind.USER, size);
    }

    /** Makes a pixel: bytes of any kind, a depth of 16 bits, or packed colours. */
    public static Element createPixel(RenderScript rs, DataType dt, DataKind dk) {
        DataKind onlyKind = dt == DataType.UNSIGNED_16 ? DataKind.PIXEL_DEPTH
                : dt == DataType.UNSIGNED_5_6_5 ? DataKind.PIXEL_RGB
                : dt.isPacked() ? DataKind.PIXEL_RGBA : null;
        if (dk == DataKind.USER || dt != DataType.UNSIGNED_8 && dk != onlyKind) {
            throw new RSIllegalArgumentException("There is no pixel of type " + dt + " and kind " + dk);
        }
        return new Element(rs, dt, dk, dk.lanes);
    }

    /** Returns the bytes of a cell. */
    public int getBytesSize() {
        return size;
    }

    /** Returns the number of lanes, which is 1 for what is no vector or pixel. */
    public int getVectorSize() {
        return lanes;
    }

    /** Returns what each lane holds. */
    public DataType getDataType() {
        return type;
    }

    /** Returns what the lanes mean. */
    public DataKind getDataKind() {
        return kind;
    }

    /** Returns whether it is a struct with a struct among its members. */
    public boolean isComplex() {
        return members != null && members.stream().anyMatch(member -> member.element.members != null);
    }

    /** Returns the number of a struct's members, or 0. */
    public int getSubElementCount() {
        return members == null ? 0 : members.size();
    }

    /** Returns the element of a member, or of each item if it is an array. */
    public Element getSubElement(int index) {
        return member(index).element;
    }

    /** Returns the name of a member. */
    public String getSubElementName(int index) {
        return member(index).name;
    }

    /** Returns the length of a member that is an array, or 1. */
    public int getSubElementArraySize(int index) {
        return member(index).count;
    }

    /** Returns where a member starts in the cell. */
    public int getSubElementOffsetBytes(int index) {
        return member(index).offset;
    }

    /** Returns whether the two are equal, or differ only in their kind, as {@code RGBA_8888} and {@code U8_4} do. */
    public boolean isCompatible(Element e) {
        return type == DataType.NONE ? equals(e) : type == e.type && lanes == e.lanes;
    }

    Members.Member member(int index) {
        if (index < 0 || index >= getSubElementCount()) {
            throw new RSIllegalArgumentException("There is no member " + index + " among " + getSubElementCount());
        }
        return members.get(index);
    }

    /** A new native element, for the caller to release. */
    Handle describe() {
        if (members != null) {
            return Members.describe(rs, members, size);
        }
        // No script can use a graphics handle, so any other stands for it.
        int code = Math.min(type.code, DataType.RS_SCRIPT.code);
        return rs.own(() -> Native.createElement(code, kind.code, lanes));
    }

    @Override
    Handle nativeSide() {
        if (handle == null) {
            handle = describe();
        }
        return handle;
    }

    private List<Object> facts() {
        return Arrays.asList(rs, type, kind, lanes, size, members);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Element && facts().equals(((Element) other).facts());
    }

    @Override
    public int hashCode() {
        return facts().hashCode();
    }

    /** For messages. */
    String name() {
        return members != null ? "a struct" : type + (lanes > 1 ? " x " + lanes : "") + " of kind " + kind;
    }

    private static Element predefined(RenderScript rs, String name, DataType type, DataKind kind, int lanes) {
        return rs.predefined(name, Element.class, () -> new Element(rs, type, kind, lanes));
    }

    /** {@code bool}. */
    public static Element BOOLEAN(RenderScript rs) {
        return predefined(rs, "BOOLEAN", DataType.BOOLEAN, DataKind.USER, 1);
    }

    /** {@code uchar}. */
    public static Element U8(RenderScript rs) {
        return predefined(rs, "U8", DataType.UNSIGNED_8, DataKind.USER, 1);
    }

    /** {@code uchar2}. */
    public static Element U8_2(RenderScript rs) {
        return predefined(rs, "U8_2", DataType.UNSIGNED_8, DataKind.USER, 2);
    }

    /** {@code uchar3}. */
    public static Element U8_3(RenderScript rs) {
        return predefined(rs, "U8_3", DataType.UNSIGNED_8, DataKind.USER, 3);
    }

    /** {@code uchar4}. */
    public static Element U8_4(RenderScript rs) {
        return predefined(rs, "U8_4", DataType.UNSIGNED_8, DataKind.USER, 4);
    }

    /** {@code char}. */
    public static Element I8(RenderScript rs) {
        return predefined(rs, "I8", DataType.SIGNED_8, DataKind.USER, 1);
    }

    /** {@code char2}. */
    public static Element I8_2(RenderScript rs) {
        return predefined(rs, "I8_2", DataType.SIGNED_8, DataKind.USER, 2);
    }

    /** {@code char3}. */
    public static Element I8_3(RenderScript rs) {
        return predefined(rs, "I8_3", DataType.SIGNED_8, DataKind.USER, 3);
    }

    /** {@code char4}. */
    public static Element I8_4(RenderScript rs) {
        return predefined(rs, "I8_4", DataType.SIGNED_8, DataKind.USER, 4);
    }

    /** {@code ushort}. */
    public static Element U16(RenderScript rs) {
        return predefined(rs, "U16", DataType.UNSIGNED_16, DataKind.USER, 1);
    }

    /** {@code ushort2}. */
    public static Element U16_2(RenderScript rs) {
        return predefined(rs, "U16_2", DataType.UNSIGNED_16, DataKind.USER, 2);
    }

    /** {@code ushort3}. */
    public static Element U16_3(RenderScript rs) {
        return predefined(rs, "U16_3", DataType.UNSIGNED_16, DataKind.USER, 3);
    }

    /** {@code ushort4}. */
    public static Element U16_4(RenderScript rs) {
        return predefined(rs, "U16_4", DataType.UNSIGNED_16, DataKind.USER, 4);
    }

    /** {@code short}. */
    public static Element I16(RenderScript rs) {
        return predefined(rs, "I16", DataType.SIGNED_16, DataKind.USER, 1);
    }

    /** {@code short2}. */
    public static Element I16_2(RenderScript rs) {
        return predefined(rs, "I16_2", DataType.SIGNED_16, DataKind.USER, 2);
    }

    /** {@code short3}. */
    public static Element I16_3(RenderScript rs) {
        return predefined(rs, "I16_3", DataType.SIGNED_16, DataKind.USER, 3);
    }

    /** {@code short4}. */
    public static Element I16_4(RenderScript rs) {
        return predefined(rs, "I16_4", DataType.SIGNED_16, DataKind.USER, 4);
    }

    /** {@code uint}. */
    public static Element U32(RenderScript rs) {
        return predefined(rs, "U32", DataType.UNSIGNED_32, DataKind.USER, 1);
    }

    /** {@code uint2}. */
    public static Element U32_2(RenderScript rs) {
        return predefined(rs, "U32_2", DataType.UNSIGNED_32, DataKind.USER, 2);
    }

    /** {@code uint3}. */
    public static Element U32_3(RenderScript rs) {
        return predefined(rs, "U32_3", DataType.UNSIGNED_32, DataKind.USER, 3);
    }

    /** {@code uint4}. */
    public static Element U32_4(RenderScript rs) {
        return predefined(rs, "U32_4", DataType.UNSIGNED_32, DataKind.USER, 4);
    }

    /** {@code int}. */
    public static Element I32(RenderScript rs) {
        return predefined(rs, "I32", DataType.SIGNED_32, DataKind.USER, 1);
    }

    /** {@code int2}. */
    public static Element I32_2(RenderScript rs) {
        return predefined(rs, "I32_2", DataType.SIGNED_32, DataKind.USER, 2);
    }

    /** {@code int3}. */
    public static Element I32_3(RenderScript rs) {
        return predefined(rs, "I32_3", DataType.SIGNED_32, DataKind.USER, 3);
    }

    /** {@code int4}. */
    public static Element I32_4(RenderScript rs) {
        return predefined(rs, "I32_4", DataType.SIGNED_32, DataKind.USER, 4);
    }

    /** {@code ulong}. */
    public static Element U64(RenderScript rs) {
        return predefined(rs, "U64", DataType.UNSIGNED_64, DataKind.USER, 1);
    }

    /** {@code ulong2}. */
    public static Element U64_2(RenderScript rs) {
        return predefined(rs, "U64_2", DataType.UNSIGNED_64, DataKind.USER, 2);
    }

    /** {@code ulong3}. */
    public static Element U64_3(RenderScript rs) {
        return predefined(rs, "U64_3", DataType.UNSIGNED_64, DataKind.USER, 3);
    }

    /** {@code ulong4}. */
    public static Element U64_4(RenderScript rs) {
        return predefined(rs, "U64_4", DataType.UNSIGNED_64, DataKind.USER, 4);
    }

    /** {@code long}. */
    public static Element I64(RenderScript rs) {
        return predefined(rs, "I64", DataType.SIGNED_64, DataKind.USER, 1);
    }

    /** {@code long2}. */
    public static Element I64_2(RenderScript rs) {
        return predefined(rs, "I64_2", DataType.SIGNED_64, DataKind.USER, 2);
    }

    /** {@code long3}. */
    public static Element I64_3(RenderScript rs) {
        return predefined(rs, "I64_3", DataType.SIGNED_64, DataKind.USER, 3);
    }

    /** {@code long4}. */
    public static Element I64_4(RenderScript rs) {
        return predefined(rs, "I64_4", DataType.SIGNED_64, DataKind.USER, 4);
    }

    /** {@code half}. */
    public static Element F16(RenderScript rs) {
        return predefined(rs, "F16", DataType.FLOAT_16, DataKind.USER, 1);
    }

    /** {@code half2}. */
    public static Element F16_2(RenderScript rs) {
        return predefined(rs, "F16_2", DataType.FLOAT_16, DataKind.USER, 2);
    }

    /** {@code half3}. */
    public static Element F16_3(RenderScript rs) {
        return predefined(rs, "F16_3", DataType.FLOAT_16, DataKind.USER, 3);
    }

    /** {@code half4}. */
    public static Element F16_4(RenderScript rs) {
        return predefined(rs, "F16_4", DataType.FLOAT_16, DataKind.USER, 4);
    }

    /** {@code float}. */
    public static Element F32(RenderScript rs) {
        return predefined(rs, "F32", DataType.FLOAT_32, DataKind.USER, 1);
    }

    /** {@code float2}. */
    public static Element F32_2(RenderScript rs) {
        return predefined(rs, "F32_2", DataType.FLOAT_32, DataKind.USER, 2);
    }

    /** {@code float3}. */
    public static Element F32_3(RenderScript rs) {
        return predefined(rs, "F32_3", DataType.FLOAT_32, DataKind.USER, 3);
    }

    /** {@code float4}. */
    public static Element F32_4(RenderScript rs) {
        return predefined(rs, "F32_4", DataType.FLOAT_32, DataKind.USER, 4);
    }

    /** {@code double}. */
    public static Element F64(RenderScript rs) {
        return predefined(rs, "F64", DataType.FLOAT_64, DataKind.USER, 1);
    }

    /** {@code double2}. */
    public static Element F64_2(RenderScript rs) {
        return predefined(rs, "F64_2", DataType.FLOAT_64, DataKind.USER, 2);
    }

    /** {@code double3}. */
    public static Element F64_3(RenderScript rs) {
        return predefined(rs, "F64_3", DataType.FLOAT_64, DataKind.USER, 3);
    }

    /** {@code double4}. */
    public static Element F64_4(RenderScript rs) {
        return predefined(rs, "F64_4", DataType.FLOAT_64, DataKind.USER, 4);
    }

    /** {@code rs_matrix2x2}. */
    public static Element MATRIX_2X2(RenderScript rs) {
        return predefined(rs, "MATRIX_2X2", DataType.MATRIX_2X2, DataKind.USER, 1);
    }

    /** {@code rs_matrix3x3}. */
    public static Element MATRIX_3X3(RenderScript rs) {
        return predefined(rs, "MATRIX_3X3", DataType.MATRIX_3X3, DataKind.USER, 1);
    }

    /** {@code rs_matrix4x4}. */
    public static Element MATRIX_4X4(RenderScript rs) {
        return predefined(rs, "MATRIX_4X4", DataType.MATRIX_4X4, DataKind.USER, 1);
    }

    /** Android's first name for {@link #MATRIX_4X4}. */
    public static Element MATRIX4X4(RenderScript rs) {
        return MATRIX_4X4(rs);
    }

    /** {@code rs_element}. */
    public static Element ELEMENT(RenderScript rs) {
        return predefined(rs, "ELEMENT", DataType.RS_ELEMENT, DataKind.USER, 1);
    }

    /** {@code rs_type}. */
    public static Element TYPE(RenderScript rs) {
        return predefined(rs, "TYPE", DataType.RS_TYPE, DataKind.USER, 1);
    }

    /** {@code rs_allocation}. */
    public static Element ALLOCATION(RenderScript rs) {
        return predefined(rs, "ALLOCATION", DataType.RS_ALLOCATION, DataKind.USER, 1);
    }

    /** {@code rs_sampler}. */
    public static Element SAMPLER(RenderScript rs) {
        return predefined(rs, "SAMPLER", DataType.RS_SAMPLER, DataKind.USER, 1);
    }

    /** {@code rs_script}. */
    public static Element SCRIPT(RenderScript rs) {
        return predefined(rs, "SCRIPT", DataType.RS_SCRIPT, DataKind.USER, 1);
    }

    /** The room for a handle of the graphics API, which rsc does not have. */
    public static Element MESH(RenderScript rs) {
        return predefined(rs, "MESH", DataType.RS_MESH, DataKind.USER, 1);
    }

    /** The room for a handle of the graphics API, which rsc does not have. */
    public static Element PROGRAM_FRAGMENT(RenderScript rs) {
        return predefined(rs, "PROGRAM_FRAGMENT", DataType.RS_PROGRAM_FRAGMENT, DataKind.USER, 1);
    }

    /** The room for a handle of the graphics API, which rsc does not have. */
    public static Element PROGRAM_VERTEX(RenderScript rs) {
        return predefined(rs, "PROGRAM_VERTEX", DataType.RS_PROGRAM_VERTEX, DataKind.USER, 1);
    }

    /** The room for a handle of the graphics API, which rsc does not have. */
    public static Element PROGRAM_RASTER(RenderScript rs) {
        return predefined(rs, "PROGRAM_RASTER", DataType.RS_PROGRAM_RASTER, DataKind.USER, 1);
    }

    /** The room for a handle of the graphics API, which rsc does not have. */
    public static Element PROGRAM_STORE(RenderScript rs) {
        return predefined(rs, "PROGRAM_STORE", DataType.RS_PROGRAM_STORE, DataKind.USER, 1);
    }

    /** The room for a handle of the graphics API, which rsc does not have. */
    public static Element FONT(RenderScript rs) {
        return predefined(rs, "FONT", DataType.RS_FONT, DataKind.USER, 1);
    }

    /** A byte of alpha. */
    public static Element A_8(RenderScript rs) {
        return predefined(rs, "A_8", DataType.UNSIGNED_8, DataKind.PIXEL_A, 1);
    }

    /** Red, green and blue in 16 bits, which a script sees as {@code ushort}. */
    public static Element RGB_565(RenderScript rs) {
        return predefined(rs, "RGB_565", DataType.UNSIGNED_5_6_5, DataKind.PIXEL_RGB, 3);
    }

    /** Red, green and blue as {@code uchar3}. */
    public static Element RGB_888(RenderScript rs) {
        return predefined(rs, "RGB_888", DataType.UNSIGNED_8, DataKind.PIXEL_RGB, 3);
    }

    /** Red, green, blue and one bit of alpha in 16 bits. */
    public static Element RGBA_5551(RenderScript rs) {
        return predefined(rs, "RGBA_5551", DataType.UNSIGNED_5_5_5_1, DataKind.PIXEL_RGBA, 4);
    }

    /** Red, green, blue and alpha in 16 bits. */
    public static Element RGBA_4444(RenderScript rs) {
        return predefined(rs, "RGBA_4444", DataType.UNSIGNED_4_4_4_4, DataKind.PIXEL_RGBA, 4);
    }

    /** Red, green, blue and alpha as {@code uchar4}. */
    public static Element RGBA_8888(RenderScript rs) {
        return predefined(rs, "RGBA_8888", DataType.UNSIGNED_8, DataKind.PIXEL_RGBA, 4);
    }

    /** A sample of a YUV image. */
    public static Element YUV(RenderScript rs) {
        return predefined(rs, "YUV", DataType.UNSIGNED_8, DataKind.PIXEL_YUV, 1);
    }
}
