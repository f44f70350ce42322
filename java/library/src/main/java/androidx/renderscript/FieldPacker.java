package androidx.renderscript;

import java.util.Arrays;
import java.util.BitSet;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Lays values out as a script sees them. Generated classes use it for structs and for the arguments of invokables.
 *
 * <p>Each number is aligned to its own size. A vector is its lanes and no more, so the caller aligns it and skips a
 * fourth lane. An unsigned number comes in the next wider type, and must be in range.
 */
public class FieldPacker {
    private static final int HANDLE_BYTES = 32;
    private static final int POINTER_BYTES = 8;

    private final byte[] data;
    private int position;
    /** The bytes that {@link #align} added, which reading steps back over. */
    private final BitSet padding = new BitSet();
    /** By offset. Only native code knows the bytes that stand for an object. */
    private final SortedMap<Integer, BaseObj> objects = new TreeMap<>();

    /** Makes room for this many bytes. */
    public FieldPacker(int len) {
        data = new byte[len];
    }

    /** Wraps bytes, and stands at their end, ready for the {@code sub} methods. */
    public FieldPacker(byte[] data) {
        this.data = data;
        position = data.length;
    }

    /** Returns the bytes, not a copy. An object's are zeros. */
    public final byte[] getData() {
        return data;
    }

    /** Returns the position. */
    public int getPos() {
        return position;
    }

    /** Adds zeros up to a multiple of a power of two. */
    public void align(int v) {
        requirePowerOfTwo(v);
        for (; position % v != 0; position++) {
            data[position] = 0;
            padding.set(position);
        }
    }

    /** Moves back to a multiple of a power of two, and over what {@link #align} added before that. */
    public void subalign(int v) {
        requirePowerOfTwo(v);
        position -= position % v;
        while (position > 0 && padding.get(position - 1)) {
            padding.clear(--position);
        }
    }

    /** Moves to the start. */
    public void reset() {
        position = 0;
    }

    /** Moves to a position. */
    public void reset(int i) {
        if (i < 0 || i > data.length) {
            throw new RSIllegalArgumentException("The position " + i + " is outside " + data.length + " bytes");
        }
        position = i;
    }

    /** Moves by so many bytes, and leaves them as they are. */
    public void skip(int i) {
        reset(position + i);
    }

    /** Adds a handle to an object, or a null one. */
    public void addObj(BaseObj obj) {
        putObject(obj, HANDLE_BYTES);
    }

    /** Adds a pointer to the first cell of an allocation, or a null one. Android has no such method. */
    public void addPointer(Allocation allocation) {
        putObject(allocation, POINTER_BYTES);
    }

    /** Adds a {@code bool}. */
    public void addBoolean(boolean v) {
        put(v ? 1 : 0, 1);
    }

    /** Adds a {@code char}. */
    public void addI8(byte v) {
        put(v, 1);
    }

    /** Adds a {@code char2}. */
    public void addI8(Byte2 v) {
        putLanes(1, v.x, v.y);
    }

    /** Adds a {@code char3}. */
    public void addI8(Byte3 v) {
        putLanes(1, v.x, v.y, v.z);
    }

    /** Adds a {@code char4}. */
    public void addI8(Byte4 v) {
        putLanes(1, v.x, v.y, v.z, v.w);
    }

    /** Adds a {@code short}. */
    public void addI16(short v) {
        put(v, 2);
    }

    /** Adds a {@code short2}. */
    public void addI16(Short2 v) {
        putLanes(2, v.x, v.y);
    }

    /** Adds a {@code short3}. */
    public void addI16(Short3 v) {
        putLanes(2, v.x, v.y, v.z);
    }

    /** Adds a {@code short4}. */
    public void addI16(Short4 v) {
        putLanes(2, v.x, v.y, v.z, v.w);
    }

    /** Adds an {@code int}. */
    public void addI32(int v) {
        put(v, 4);
    }

    /** Adds an {@code int2}. */
    public void addI32(Int2 v) {
        putLanes(4, v.x, v.y);
    }

    /** Adds an {@code int3}. */
    public void addI32(Int3 v) {
        putLanes(4, v.x, v.y, v.z);
    }

    /** Adds an {@code int4}. */
    public void addI32(Int4 v) {
        putLanes(4, v.x, v.y, v.z, v.w);
    }

    /** Adds a {@code long}. */
    public void addI64(long v) {
        put(v, 8);
    }

    /** Adds a {@code long2}. */
    public void addI64(Long2 v) {
        putLanes(8, v.x, v.y);
    }

    /** Adds a {@code long3}. */
    public void addI64(Long3 v) {
        putLanes(8, v.x, v.y, v.z);
    }

    /** Adds a {@code long4}. */
    public void addI64(Long4 v) {
        putLanes(8, v.x, v.y, v.z, v.w);
    }

    /** Adds a {@code uchar}. */
    public void addU8(short v) {
        putUnsigned(v, 1);
    }

    /** Adds a {@code uchar2}. */
    public void addU8(Short2 v) {
        putUnsignedLanes(1, v.x, v.y);
    }

    /** Adds a {@code uchar3}. */
    public void addU8(Short3 v) {
        putUnsignedLanes(1, v.x, v.y, v.z);
    }

    /** Adds a {@code uchar4}. */
    public void addU8(Short4 v) {
        putUnsignedLanes(1, v.x, v.y, v.z, v.w);
    }

    /** Adds a {@code ushort}. */
    public void addU16(int v) {
        putUnsigned(v, 2);
    }

    /** Adds a {@code ushort2}. */
    public void addU16(Int2 v) {
        putUnsignedLanes(2, v.x, v.y);
    }

    /** Adds a {@code ushort3}. */
    public void addU16(Int3 v) {
        putUnsignedLanes(2, v.x, v.y, v.z);
    }

    /** Adds a {@code ushort4}. */
    public void addU16(Int4 v) {
        putUnsignedLanes(2, v.x, v.y, v.z, v.w);
    }

    /** Adds a {@code uint}. */
    public void addU32(long v) {
        putUnsigned(v, 4);
    }

    /** Adds a {@code uint2}. */
    public void addU32(Long2 v) {
        putUnsignedLanes(4, v.x, v.y);
    }

    /** Adds a {@code uint3}. */
    public void addU32(Long3 v) {
        putUnsignedLanes(4, v.x, v.y, v.z);
    }

    /** Adds a {@code uint4}. */
    public void addU32(Long4 v) {
        putUnsignedLanes(4, v.x, v.y, v.z, v.w);
    }

    /** Adds a {@code ulong}. */
    public void addU64(long v) {
        putUnsigned(v, 8);
    }

    /** Adds a {@code ulong2}. */
    public void addU64(Long2 v) {
        putUnsignedLanes(8, v.x, v.y);
    }

    /** Adds a {@code ulong3}. */
    public void addU64(Long3 v) {
        putUnsignedLanes(8, v.x, v.y, v.z);
    }

    /** Adds a {@code ulong4}. */
    public void addU64(Long4 v) {
        putUnsignedLanes(8, v.x, v.y, v.z, v.w);
    }

    /** Adds a {@code float}. */
    public void addF32(float v) {
        put(Float.floatToRawIntBits(v), 4);
    }

    /** Adds a {@code float2}. */
    public void addF32(Float2 v) {
        putFloats(v.x, v.y);
    }

    /** Adds a {@code float3}. */
    public void addF32(Float3 v) {
        putFloats(v.x, v.y, v.z);
    }

    /** Adds a {@code float4}. */
    public void addF32(Float4 v) {
        putFloats(v.x, v.y, v.z, v.w);
    }

    /** Adds a {@code double}. */
    public void addF64(double v) {
        put(Double.doubleToRawLongBits(v), 8);
    }

    /** Adds a {@code double2}. */
    public void addF64(Double2 v) {
        putDoubles(v.x, v.y);
    }

    /** Adds a {@code double3}. */
    public void addF64(Double3 v) {
        putDoubles(v.x, v.y, v.z);
    }

    /** Adds a {@code double4}. */
    public void addF64(Double4 v) {
        putDoubles(v.x, v.y, v.z, v.w);
    }

    /** Adds an {@code rs_matrix2x2}. */
    public void addMatrix(Matrix2f v) {
        putFloats(v.getArray());
    }

    /** Adds an {@code rs_matrix3x3}. */
    public void addMatrix(Matrix3f v) {
        putFloats(v.getArray());
    }

    /** Adds an {@code rs_matrix4x4}. */
    public void addMatrix(Matrix4f v) {
        putFloats(v.getArray());
    }

    /** Reads the {@code bool} before the position, and moves back over it. */
    public boolean subBoolean() {
        return subI8() == 1;
    }

    /** Reads the {@code char} before the position, and moves back over it. */
    public byte subI8() {
        return (byte) take(1);
    }

    /** As {@link #subI8}, for 2 lanes. */
    public Byte2 subByte2() {
        long[] v = takeLanes(1, 2);
        return new Byte2((byte) v[0], (byte) v[1]);
    }

    /** As {@link #subI8}, for 3 lanes. */
    public Byte3 subByte3() {
        long[] v = takeLanes(1, 3);
        return new Byte3((byte) v[0], (byte) v[1], (byte) v[2]);
    }

    /** As {@link #subI8}, for 4 lanes. */
    public Byte4 subByte4() {
        long[] v = takeLanes(1, 4);
        return new Byte4((byte) v[0], (byte) v[1], (byte) v[2], (byte) v[3]);
    }

    /** Reads the {@code short} before the position, and moves back over it. */
    public short subI16() {
        return (short) take(2);
    }

    /** As {@link #subI16}, for 2 lanes. */
    public Short2 subShort2() {
        long[] v = takeLanes(2, 2);
        return new Short2((short) v[0], (short) v[1]);
    }

    /** As {@link #subI16}, for 3 lanes. */
    public Short3 subShort3() {
        long[] v = takeLanes(2, 3);
        return new Short3((short) v[0], (short) v[1], (short) v[2]);
    }

    /** As {@link #subI16}, for 4 lanes. */
    public Short4 subShort4() {
        long[] v = takeLanes(2, 4);
        return new Short4((short) v[0], (short) v[1], (short) v[2], (short) v[3]);
    }

    /** Reads the {@code int} before the position, and moves back over it. */
    public int subI32() {
        return (int) take(4);
    }

    /** As {@link #subI32}, for 2 lanes. */
    public Int2 subInt2() {
        long[] v = takeLanes(4, 2);
        return new Int2((int) v[0], (int) v[1]);
    }

    /** As {@link #subI32}, for 3 lanes. */
    public Int3 subInt3() {
        long[] v = takeLanes(4, 3);
        return new Int3((int) v[0], (int) v[1], (int) v[2]);
    }

    /** As {@link #subI32}, for 4 lanes. */
    public Int4 subInt4() {
        long[] v = takeLanes(4, 4);
        return new Int4((int) v[0], (int) v[1], (int) v[2], (int) v[3]);
    }

    /** Reads the {@code long} before the position, and moves back over it. */
    public long subI64() {
        return take(8);
    }

    /** As {@link #subI64}, for 2 lanes. */
    public Long2 subLong2() {
        long[] v = takeLanes(8, 2);
        return new Long2(v[0], v[1]);
    }

    /** As {@link #subI64}, for 3 lanes. */
    public Long3 subLong3() {
        long[] v = takeLanes(8, 3);
        return new Long3(v[0], v[1], v[2]);
    }

    /** As {@link #subI64}, for 4 lanes. */
    public Long4 subLong4() {
        long[] v = takeLanes(8, 4);
        return new Long4(v[0], v[1], v[2], v[3]);
    }

    /** Reads the {@code float} before the position, and moves back over it. */
    public float subF32() {
        return Float.intBitsToFloat(subI32());
    }

    /** As {@link #subF32}, for 2 lanes. */
    public Float2 subFloat2() {
        float[] v = takeFloats(2);
        return new Float2(v[0], v[1]);
    }

    /** As {@link #subF32}, for 3 lanes. */
    public Float3 subFloat3() {
        float[] v = takeFloats(3);
        return new Float3(v[0], v[1], v[2]);
    }

    /** As {@link #subF32}, for 4 lanes. */
    public Float4 subFloat4() {
        float[] v = takeFloats(4);
        return new Float4(v[0], v[1], v[2], v[3]);
    }

    /** Reads the {@code double} before the position, and moves back over it. */
    public double subF64() {
        return Double.longBitsToDouble(subI64());
    }

    /** As {@link #subF64}, for 2 lanes. */
    public Double2 subDouble2() {
        double[] v = takeDoubles(2);
        return new Double2(v[0], v[1]);
    }

    /** As {@link #subF64}, for 3 lanes. */
    public Double3 subDouble3() {
        double[] v = takeDoubles(3);
        return new Double3(v[0], v[1], v[2]);
    }

    /** As {@link #subF64}, for 4 lanes. */
    public Double4 subDouble4() {
        double[] v = takeDoubles(4);
        return new Double4(v[0], v[1], v[2], v[3]);
    }

    /** As {@link #subF32}, for a matrix. */
    public Matrix2f subMatrix2f() {
        return new Matrix2f(takeFloats(4));
    }

    /** As {@link #subF32}, for a matrix. */
    public Matrix3f subMatrix3f() {
        return new Matrix3f(takeFloats(9));
    }

    /** As {@link #subF32}, for a matrix. */
    public Matrix4f subMatrix4f() {
        return new Matrix4f(takeFloats(16));
    }

    /** The offsets of the objects that lie before a position, or null if there are none. */
    int[] objectOffsets(int end) {
        return objects.isEmpty() ? null : objects.headMap(end).keySet().stream().mapToInt(offset -> offset).toArray();
    }

    /** The handles of the same objects. */
    Handle[] objectHandles(int end, RenderScript rs) {
        return objects.isEmpty() ? null : BaseObj.handles(objects.headMap(end).values().toArray(new BaseObj[0]), rs);
    }

    private static void requirePowerOfTwo(int alignment) {
        if (alignment <= 0 || Integer.bitCount(alignment) != 1) {
            throw new RSIllegalArgumentException("An alignment must be a power of two, not " + alignment);
        }
    }

    private void put(long bits, int size) {
        align(size);
        if (!objects.isEmpty()) {
            objects.remove(position);
        }
        for (int i = 0; i < size; i++) {
            data[position++] = (byte) (bits >> 8 * i);
        }
    }

    private void putUnsigned(long value, int size) {
        if (value < 0 || size < 8 && value >> 8 * size != 0) {
            throw new IllegalArgumentException(value + " is no unsigned number of " + 8 * size + " bits");
        }
        put(value, size);
    }

    private void putLanes(int size, long... lanes) {
        for (long lane : lanes) {
            put(lane, size);
        }
    }

    private void putUnsignedLanes(int size, long... lanes) {
        for (long lane : lanes) {
            putUnsigned(lane, size);
        }
    }

    void putFloats(float... lanes) {
        for (float lane : lanes) {
            addF32(lane);
        }
    }

    private void putDoubles(double... lanes) {
        Arrays.stream(lanes).forEachOrdered(this::addF64);
    }

    private void putObject(BaseObj object, int size) {
        putLanes(POINTER_BYTES, new long[size / POINTER_BYTES]);
        if (object != null) {
            objects.put(position - size, object);
        }
    }

    private long take(int size) {
        subalign(size);
        long bits = 0;
        for (int i = 0; i < size; i++) {
            bits = bits << 8 | data[--position] & 0xff;
        }
        return bits;
    }

    private long[] takeLanes(int size, int count) {
        long[] lanes = new long[count];
        for (int i = count - 1; i >= 0; i--) {
            lanes[i] = take(size);
        }
        return lanes;
    }

    private double[] takeDoubles(int count) {
        return Arrays.stream(takeLanes(8, count)).mapToDouble(Double::longBitsToDouble).toArray();
    }

    private float[] takeFloats(int count) {
        float[] values = new float[count];
        for (int i = count - 1; i >= 0; i--) {
            values[i] = subF32();
        }
        return values;
    }
}
