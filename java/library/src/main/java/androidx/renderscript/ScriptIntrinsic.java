package androidx.renderscript;

import java.util.Arrays;

/** The base of the image operations that are built in. */
public abstract class ScriptIntrinsic extends Script {
    /** The slot of the allocation that is set before a launch: the input, or a histogram's bins. */
    static final int OPERAND = 0;

    /** By slot. */
    private final String[] operations;

    ScriptIntrinsic(RenderScript rs, String name, String... operations) {
        super(rs);
        this.operations = operations;
        adopt(rs.ownLarge(0, () -> Native.createIntrinsic(rs.device.handle, name)));
    }

    final KernelID kernel(int slot) {
        return createKernelID(slot, 0, null, null);
    }

    final void setFloats(String parameter, float... values) {
        FieldPacker packer = new FieldPacker(values.length * Float.BYTES);
        packer.putFloats(values);
        rs.run(() -> Native.setParameter(handleFor(rs), parameter, packer.getData()));
    }

    /** The operand stands for the inputs or the output, whichever is null. */
    @Override
    void launch(int slot, Allocation[] inputs, Allocation output, FieldPacker userData, int[] bounds) {
        if (inputs == null && output == null) {
            throw new RSIllegalArgumentException("The allocation is null");
        }
        Native.runIntrinsic(handleFor(rs), operations[slot], handles(inputs, rs), handleOrNull(output, rs), bounds);
    }

    @Override
    final void store(int slot, Handle object) {
        Native.setOperand(handleFor(rs), object);
    }

    static void requireOneOf(Element element, Element... allowed) {
        if (Arrays.stream(allowed).noneMatch(element::isCompatible)) {
            throw unsupported(element);
        }
    }

    static void requireImageCell(Element element) {
        Element.DataType lane = element.getDataType();
        if (lane != Element.DataType.UNSIGNED_8 && lane != Element.DataType.FLOAT_32) {
            throw unsupported(element);
        }
    }

    private static RSIllegalArgumentException unsupported(Element element) {
        return new RSIllegalArgumentException("This intrinsic does not take " + element.name());
    }
}
