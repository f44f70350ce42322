package androidx.renderscript;

/** Lays out the boxed values that a script group is given. */
final class Arguments {
    /** The most that a value takes, with the padding before it: a matrix of order 4. */
    private static final int MOST_BYTES = 80;
    private static final int MOST_ALIGNMENT = 16;

    private Arguments() {}

    static void set(Script.FieldID field, Object value) {
        if (value == null || value instanceof BaseObj) {
            field.script.setVar(field.slot, (BaseObj) value);
        } else if (value instanceof FieldPacker) {
            field.script.setVar(field.slot, (FieldPacker) value);
        } else {
            field.script.setVar(field.slot, pack(value));
        }
    }

    /** As the members of a struct. */
    static FieldPacker pack(Object... values) {
        FieldPacker packer = new FieldPacker(values.length * MOST_BYTES);
        for (Object value : values) {
            add(packer, value);
        }
        return packer;
    }

    private static void add(FieldPacker packer, Object value) {
        if (value == null || value instanceof BaseObj) {
            packer.addObj((BaseObj) value);
        } else if (value instanceof Boolean) {
            packer.addBoolean((Boolean) value);
        } else if (value instanceof Byte) {
            packer.addI8((Byte) value);
        } else if (value instanceof Short) {
            packer.addI16((Short) value);
        } else if (value instanceof Integer) {
            packer.addI32((Integer) value);
        } else if (value instanceof Long) {
            packer.addI64((Long) value);
        } else if (value instanceof Float) {
            packer.addF32((Float) value);
        } else if (value instanceof Double) {
            packer.addF64((Double) value);
        } else if (value instanceof Matrix2f) {
            packer.addMatrix((Matrix2f) value);
        } else if (value instanceof Matrix3f) {
            packer.addMatrix((Matrix3f) value);
        } else if (value instanceof Matrix4f) {
            packer.addMatrix((Matrix4f) value);
        } else {
            addVector(packer, value);
        }
    }

    private static void addVector(FieldPacker packer, Object value) {
        if (value instanceof Byte2) {
            within(packer, 2, () -> packer.addI8((Byte2) value));
        } else if (value instanceof Byte3) {
            within(packer, 4, () -> packer.addI8((Byte3) value));
        } else if (value instanceof Byte4) {
            within(packer, 4, () -> packer.addI8((Byte4) value));
        } else if (value instanceof Short2) {
            within(packer, 4, () -> packer.addI16((Short2) value));
        } else if (value instanceof Short3) {
            within(packer, 8, () -> packer.addI16((Short3) value));
        } else if (value instanceof Short4) {
            within(packer, 8, () -> packer.addI16((Short4) value));
        } else if (value instanceof Int2) {
            within(packer, 8, () -> packer.addI32((Int2) value));
        } else if (value instanceof Int3) {
            within(packer, 16, () -> packer.addI32((Int3) value));
        } else if (value instanceof Int4) {
            within(packer, 16, () -> packer.addI32((Int4) value));
        } else if (value instanceof Long2) {
            within(packer, 16, () -> packer.addI64((Long2) value));
        } else if (value instanceof Long3) {
            within(packer, 32, () -> packer.addI64((Long3) value));
        } else if (value instanceof Long4) {
            within(packer, 32, () -> packer.addI64((Long4) value));
        } else if (value instanceof Float2) {
            within(packer, 8, () -> packer.addF32((Float2) value));
        } else if (value instanceof Float3) {
            within(packer, 16, () -> packer.addF32((Float3) value));
        } else if (value instanceof Float4) {
            within(packer, 16, () -> packer.addF32((Float4) value));
        } else if (value instanceof Double2) {
            within(packer, 16, () -> packer.addF64((Double2) value));
        } else if (value instanceof Double3) {
            within(packer, 32, () -> packer.addF64((Double3) value));
        } else if (value instanceof Double4) {
            within(packer, 32, () -> packer.addF64((Double4) value));
        } else {
            throw new RSIllegalArgumentException("A script cannot take a " + value.getClass().getName());
        }
    }

    /** Adds a vector that takes this many bytes. */
    private static void within(FieldPacker packer, int size, Runnable addLanes) {
        packer.align(Math.min(size, MOST_ALIGNMENT));
        int end = packer.getPos() + size;
        addLanes.run();
        packer.reset(end);
    }
}
