package androidx.renderscript;

import java.util.Arrays;

/** Copies from a {@link FieldPacker} to an allocation. */
final class PackerCopy {
    private PackerCopy() {}

    static void writeCells(Allocation allocation, int first, FieldPacker packer) {
        int size = allocation.getElement().getBytesSize();
        int length = packer.getPos();
        if (length % size != 0) {
            throw new RSIllegalArgumentException("The packer's " + length + " bytes are not whole cells of " + size);
        }
        requireCells(allocation, first, length / size);
        if (packer.objectOffsets(length) == null) {
            ArrayCopy.padded(allocation, packer.getData()).copyRun(true, first, length / size);
        } else {
            write(allocation, first, 0, packer);
        }
    }

    static void writeMember(Allocation allocation, long cell, int index, FieldPacker packer) {
        Members.Member member = allocation.getElement().member(index);
        if (packer.getPos() != member.size()) {
            throw new RSIllegalArgumentException(
                    "The packer has " + packer.getPos() + " bytes, but " + member.name + " takes " + member.size());
        }
        requireCells(allocation, cell, 1);
        write(allocation, cell, member.offset, packer);
    }

    private static void write(Allocation allocation, long cell, int skip, FieldPacker packer) {
        int end = packer.getPos();
        byte[] bytes = Arrays.copyOf(packer.getData(), end);
        allocation.transfer(true, cells -> Native.writePacker(
                cells, cell, skip, bytes, packer.objectOffsets(end), packer.objectHandles(end, allocation.rs)));
    }

    private static void requireCells(Allocation allocation, long first, int count) {
        long cells = allocation.shape.whole().cells();
        if (first < 0 || count < 1 || first + count > cells) {
            throw new RSIllegalArgumentException(count + " cells from " + first + " are no run within " + cells);
        }
    }
}
