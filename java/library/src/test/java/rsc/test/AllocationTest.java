package rsc.test;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import androidx.renderscript.Allocation;
import androidx.renderscript.AllocationAdapter;
import androidx.renderscript.BaseObj;
import androidx.renderscript.Element;
import androidx.renderscript.FieldPacker;
import androidx.renderscript.RSIllegalArgumentException;
import androidx.renderscript.RSInvalidStateException;
import androidx.renderscript.Type;
import java.util.Random;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;

public class AllocationTest extends Fixture {
    @Test
    public void everyKindOfArrayComesBack() {
        Object[][] cases = {
            {Element.I8(rs), new byte[] {-1, 2, 3}, new byte[3]},
            {Element.F16(rs), new short[] {0x3c00, 2, 3}, new short[3]},
            {Element.U64(rs), new long[] {1L << 40, -1, 3}, new long[3]},
            {Element.F32(rs), new float[] {1.5f, -0f, 3}, new float[3]},
            {Element.F64(rs), new double[] {1e300, 2, 3}, new double[3]},
        };
        for (Object[] row : cases) {
            Allocation allocation = Allocation.createSized(rs, (Element) row[0], 3);
            allocation.copyFrom(row[1]);
            allocation.copyTo(row[2]);
            assertArrayEquals(new Object[] {row[1]}, new Object[] {row[2]});
        }
    }

    @Test
    public void aLongerArrayIsUsedOnlyInPart() {
        Allocation allocation = ints(0, 0);
        allocation.copyFrom(new int[] {1, 2, 3});
        int[] longer = {9, 9, 9};
        allocation.copyTo(longer);
        assertArrayEquals(new int[] {1, 2, 9}, longer);
    }

    @Test
    public void runsCrossRowsAndSlices() {
        Allocation allocation = Allocation.createTyped(rs, Type.createXYZ(rs, Element.I32(rs), 3, 3, 3));
        int[] model = new int[27];
        Random random = new Random(1);
        for (int round = 0; round < 40; round++) {
            int first = random.nextInt(27);
            int[] run = random.ints(1 + random.nextInt(27 - first)).toArray();
            allocation.copy1DRangeFrom(first, run.length, run);
            System.arraycopy(run, 0, model, first, run.length);
            assertInts(allocation, model);
            int[] back = new int[run.length];
            allocation.copy1DRangeTo(first, run.length, back);
            assertArrayEquals(run, back);
        }
    }

    @Test
    public void rectanglesGoToAndFromArraysAndAllocations() {
        Allocation allocation = grid(Element.I32(rs), 3, 3);
        allocation.copy2DRangeFrom(1, 1, 2, 2, new int[] {1, 2, 3, 4});
        allocation.copy2DRangeFrom(0, 0, 0, 0, new int[0]);
        allocation.copy2DRangeFrom(0, 0, 2, 1, allocation, 1, 2);
        assertInts(allocation, 3, 4, 0, 0, 1, 2, 0, 3, 4);
        int[] column = new int[3];
        allocation.copy2DRangeTo(1, 0, 1, 3, column);
        assertArrayEquals(new int[] {4, 1, 3}, column);
        Allocation copy = ints(0, 0);
        copy.copyFrom(ints(5, 6));
        assertInts(copy, 5, 6);
    }

    @Test
    public void autoPaddingLeavesOutTheFourthLane() {
        Allocation allocation = Allocation.createSized(rs, Element.F32_3(rs), 2);
        allocation.setAutoPadding(true);
        allocation.copyFrom(new float[] {1, 2, 3, 4, 5, 6});
        new ScriptC_maths(rs).forEach_rotate(allocation, allocation);
        float[] packed = new float[6];
        allocation.copyTo(packed);
        assertArrayEquals(new float[] {2, 3, 1, 5, 6, 4}, packed, 0);
        allocation.setAutoPadding(false);
        assertFails(RSIllegalArgumentException.class, "24 bytes", () -> allocation.copyTo(packed));
    }

    @Test
    public void misuseThrowsAndChangesNothing() {
        Allocation allocation = ints(1, 2);
        int huge = Integer.MAX_VALUE;
        ThrowingRunnable[] calls = {
            () -> allocation.copyFrom(new int[1]),
            () -> allocation.copyFrom(new float[2]),
            () -> allocation.copyFromUnchecked(new boolean[8]),
            () -> allocation.copyFromUnchecked("text"),
            () -> allocation.copyFrom(new BaseObj[2]),
            () -> allocation.copyFrom(ints(1, 2, 3)),
            () -> allocation.copy1DRangeFrom(-1, 1, new int[2]),
            () -> allocation.copy1DRangeFrom(huge, huge, new int[2]),
            () -> allocation.copy2DRangeFrom(1, 0, huge, 1, new int[2]),
            () -> allocation.copy1DRangeFrom(0, 2, ints(1), 0),
            () -> allocation.setFromFieldPacker(0, new FieldPacker(new byte[3])),
            () -> allocation.setFromFieldPacker(0, 0, new FieldPacker(new byte[4])),
            () -> allocation.syncAll(3),
            () -> allocation.resize(0),
            allocation::ioSend,
            () -> Allocation.createSized(rs, Element.U8(rs), 0),
            () -> Allocation.createSized(rs, Element.U8(rs), 1, 0x100),
            () -> Allocation.createSized(rs, new Element.Builder(rs).create(), 1),
        };
        for (int i = 0; i < calls.length; i++) {
            assertThrows("call " + i, RSIllegalArgumentException.class, calls[i]);
        }
        assertFails(RSIllegalArgumentException.class, "4 GiB", () -> grid(Element.F64_4(rs), 1 << 16, 1 << 16));
        assertThrows(NullPointerException.class, () -> allocation.copyFrom((int[]) null));
        assertInts(allocation, 1, 2);
    }

    @Test
    public void aScriptFollowsAResizedAllocation() {
        Allocation table = ints(7, 8);
        ScriptC_maths script = new ScriptC_maths(rs);
        script.bind_table(table);
        table.resize(3);
        table.copy1DRangeFrom(2, 1, new int[] {9});
        Allocation indexes = ints(2, 0);
        script.forEach_look_up(indexes, indexes);
        assertInts(indexes, 9, 7);
        assertEquals(3, table.getType().getX());
    }

    @Test
    public void anAdapterSharesItsWindow() {
        Allocation whole = grid(Element.I32(rs), 4, 3);
        AllocationAdapter window = AllocationAdapter.createTyped(rs, whole, Type.createXY(rs, Element.I32(rs), 2, 2));
        window.setX(1);
        window.setY(1);
        new ScriptC_maths(rs).forEach_coordinates(window);
        assertInts(whole, 0, 0, 0, 0, 0, 1, 2, 0, 0, 11, 12, 0);
        assertThrows(RSInvalidStateException.class, () -> window.setX(3));
        assertThrows(RSInvalidStateException.class, () -> window.setLOD(1));
        assertInts(window, 1, 2, 11, 12);
    }

    @Test
    public void eachFaceHasItsOwnLevels() {
        Type type = new Type.Builder(rs, Element.U8(rs)).setX(2).setY(2).setFaces(true).setMipmaps(true).create();
        assertEquals(30, type.getCount());
        Allocation cube = Allocation.createTyped(rs, type);
        AllocationAdapter image = AllocationAdapter.create2D(rs, cube);
        image.setFace(Type.CubemapFace.NEGATIVE_Y);
        image.copyFrom(bytes(10, 20, 30, 60));
        cube.generateMipmaps();
        image.setLOD(1);
        assertBytes(image, 30);
        image.setFace(Type.CubemapFace.POSITIVE_X);
        assertBytes(image, 0);
    }

    @Test
    public void elementsAndTypesAreValues() {
        assertEquals(Element.F32_2(rs), Element.createVector(rs, Element.DataType.FLOAT_32, 2));
        assertNotEquals(Element.RGBA_8888(rs), Element.U8_4(rs));
        assertTrue(Element.RGBA_8888(rs).isCompatible(Element.U8_4(rs)));
        assertEquals(Type.createX(rs, Element.U8(rs), 4), Type.createX(rs, Element.U8(rs), 4));
        Element body = ScriptField_Body.createElement(rs);
        assertEquals(4, body.getSubElementCount());
        assertEquals("position", body.getSubElementName(1));
        assertEquals(16, body.getSubElementOffsetBytes(1));
        assertEquals(3, body.getSubElementArraySize(3));
    }

    @Test
    public void theByteBufferHasTheCellsAtItsStride() {
        Allocation allocation = grid(Element.U8(rs), 3, 2, 1, 2, 3, 4, 5, 6);
        assertEquals(5, allocation.getByteBuffer().get((int) allocation.getStride() + 1));
    }
}
