package rsc.test;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;

import androidx.renderscript.Allocation;
import androidx.renderscript.Int3;
import androidx.renderscript.RSIllegalArgumentException;
import androidx.renderscript.RSRuntimeException;
import org.junit.Test;

/** The classes that {@code rsc java} writes, for a script whose names are Java's keywords. */
public class GeneratedTest extends Fixture {
    private final ScriptC_awkward script = new ScriptC_awkward(rs, null, 0);

    @Test
    public void gettersStartWithTheInitialValues() {
        assertArrayEquals(new short[] {4, 5, 255}, script.get_table()[1]);
        assertEquals(4_000_000_000L, script.get_package().z);
        assertEquals(Float.POSITIVE_INFINITY, ScriptC_awkward.const_infinite, 0);
        assertEquals(Long.MIN_VALUE, ScriptC_awkward.const_least);
        ScriptField_Outer.Item outer = script.get_import();
        assertEquals(-2, outer.native_[0].new_);
        assertEquals(8, outer.native_[1].this_.y, 0);
        assertEquals(65535, outer.v);
    }

    @Test
    public void packedStructsArriveWhole() {
        ScriptField_Tight.Item tight = new ScriptField_Tight.Item();
        tight.class_ = 2;
        tight.new_ = 0x01020304;
        tight.this_.y = 4;
        ScriptField_Outer.Item outer = new ScriptField_Outer.Item();
        outer.native_[1] = tight;
        outer.v = 40_000;
        script.set_import(outer);
        script.set_final(9);
        Allocation out = ints(new int[9]);
        script.invoke_throws(1, tight, 5, 6, out);
        assertInts(out, 1, 2, 0x01020304, 4, 5, 6, 0x01020304, 40_000, 9);

        ScriptField_Tight field = new ScriptField_Tight(rs, 2);
        field.set(tight, 0, true);
        field.set_new(1, 0x05060708, true);
        byte[] cells = new byte[2 * ScriptField_Tight.Item.sizeof];
        field.getAllocation().copy1DRangeToUnchecked(0, 2, cells);
        byte[] wanted = bytes(2, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0x80, 0x40, 0, 8, 7, 6, 5, 0, 0, 0, 0, 0, 0, 0, 0);
        assertArrayEquals(wanted, cells);
    }

    @Test
    public void reductionsTakeArrays() {
        Int3 sum = script.reduce_dot3(bytes(1, 2, 3, 4, 5, 200), new int[] {10, 100}).get();
        assertArrayEquals(new int[] {410, 520, 20_030}, new int[] {sum.x, sum.y, sum.z});
        assertFails(RSIllegalArgumentException.class, "multiple of 3", () -> script.reduce_dot3(bytes(1), new int[1]));
        assertFails(RSRuntimeException.class, "numbers of cells", () -> script.reduce_dot3(bytes(1, 2, 3), new int[2]));
        long[] pastLong = {Long.MAX_VALUE, 1};
        assertFails(RSRuntimeException.class, "too large", script.reduce_interface(pastLong)::get);
    }
}
