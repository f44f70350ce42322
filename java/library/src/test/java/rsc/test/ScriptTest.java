package rsc.test;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import androidx.renderscript.Allocation;
import androidx.renderscript.BaseObj;
import androidx.renderscript.Element;
import androidx.renderscript.Float3;
import androidx.renderscript.RSIllegalArgumentException;
import androidx.renderscript.RSRuntimeException;
import androidx.renderscript.RenderScript;
import androidx.renderscript.Sampler;
import androidx.renderscript.Script;
import androidx.renderscript.ScriptC;
import androidx.renderscript.Short3;
import androidx.renderscript.Type;
import org.junit.Test;

public class ScriptTest extends Fixture {
    @Test
    public void aLaunchSeesTheGlobalsOfItsMoment() {
        ScriptC_maths script = new ScriptC_maths(rs);
        Allocation first = ints(1, 2);
        Allocation second = ints(1, 2);
        script.forEach_scale(first, first);
        script.set_gain(10);
        script.forEach_scale(second, second);
        script.forEach_add(first, second, second);
        assertInts(second, 12, 24);
    }

    @Test
    public void optionsLimitALaunch() {
        Allocation out = grid(Element.I32(rs), 3, 2);
        new ScriptC_maths(rs).forEach_coordinates(out, new Script.LaunchOptions().setX(1, 99).setY(1, 2));
        assertInts(out, 0, 0, 0, 0, 12, 13);
    }

    @Test
    public void anOldKernelTakesUserData() {
        Allocation data = ints(1, 2);
        new ScriptC_maths(rs).forEach_root(data, data, 5);
        assertInts(data, 6, 7);
    }

    @Test
    public void aReductionKeepsTheInputsOfItsMoment() {
        ScriptC_maths script = new ScriptC_maths(rs);
        Allocation data = ints(1, 2, 3);
        ScriptC_maths.result_int sum = script.reduce_sum(data);
        data.copyFrom(new int[3]);
        data.destroy();
        assertEquals(15, script.reduce_sum(new int[] {7, 8}).get());
        assertEquals(6, sum.get());
    }

    @Test
    public void globalsAndArgumentsOfEachWidthArrive() {
        ScriptC_values script = new ScriptC_values(rs);
        assertEquals(3, script.get_lanes().z);
        assertEquals(5, script.getVarI(0));
        script.set_big(4100000000L);
        script.set_wide(-1L << 40);
        script.set_real(1e10);
        script.set_flag(true);
        script.set_lanes(new Short3((short) 0, (short) 0, (short) -7));
        Allocation out = Allocation.createSized(rs, Element.I64(rs), 8);
        script.invoke_report(out, (short) -2, 1L << 50);
        long[] seen = new long[8];
        out.copyTo(seen);
        assertArrayEquals(new long[] {5, 4100000000L, -1L << 40, 10000000000L, 1, -7, -2, 1L << 50}, seen);
        assertThrows(IllegalArgumentException.class, () -> script.set_big(-1));
    }

    @Test
    public void structsCarryHandlesThroughEveryCopy() {
        ScriptField_Body bodies = new ScriptField_Body(rs, 2);
        ScriptField_Body.Item item = new ScriptField_Body.Item();
        item.tag = 4;
        item.position = new Float3(1, 2, 3);
        item.trail = ints(77);
        item.steps[2] = 9;
        bodies.set(item, 1, false);
        bodies.copyAll();
        ScriptC_values script = new ScriptC_values(rs);
        script.bind_bodies(bodies);
        Allocation out = Allocation.createSized(rs, Element.I32_4(rs), 1);
        script.invoke_describe_body(out, 1);
        assertInts(out, 4, 3, 77, 9);

        item.trail.destroy();
        bodies.set_tag(1, (byte) 6, true);
        script.invoke_describe_body(out, 1);
        assertInts(out, 6, 3, 77, 9);

        bodies.set_trail(1, null, true);
        script.invoke_describe_body(out, 1);
        assertInts(out, 6, 3, -1, 9);

        Allocation tags = ints(9, 9);
        script.forEach_tag_of(bodies.getAllocation(), tags);
        assertInts(tags, 0, 6);
    }

    @Test
    public void aStructsArraysMayBeFlat() {
        Element grid = new Element.Builder(rs).add(Element.I32(rs), "one").add(Element.I32(rs), "cells", 4).create();
        Allocation grids = Allocation.createSized(rs, grid, 1);
        grids.copyFromUnchecked(new int[] {10, 0, 0, 0, 3});
        Allocation out = ints(0);
        new ScriptC_values(rs).forEach_corner_of(grids, out);
        assertInts(out, 13);
    }

    @Test
    public void paddedRowsAreBoundOnlyToAPointerThatIsNeverFollowed() {
        Allocation padded = grid(Element.I32(rs), 5, 7);
        new ScriptC_values(rs).bindAllocation(padded, 11);
        assertFails(RSIllegalArgumentException.class, "padded", () -> new ScriptC_maths(rs).bind_table(padded));
    }

    @Test
    public void aScriptHoldsEachKindOfObject() {
        ScriptC_values script = new ScriptC_values(rs);
        Allocation holder = Allocation.createSized(rs, Element.ALLOCATION(rs), 2);
        holder.copyFrom(new BaseObj[] {null, ints(1, 2, 3)});
        script.set_holder(holder);
        script.set_sampler(Sampler.MIRRORED_REPEAT_LINEAR(rs));
        script.set_type(Type.createXY(rs, Element.U8(rs), 2, 5));
        script.set_element(ScriptField_Body.createElement(rs));
        Allocation out = Allocation.createSized(rs, Element.I32_4(rs), 1);
        script.invoke_describe_objects(out);
        assertInts(out, 3, 6, 5, 4);
    }

    @Test
    public void misuseNamesItsCause() {
        ScriptC_maths script = new ScriptC_maths(rs);
        Allocation floats = Allocation.createSized(rs, Element.F32(rs), 1);
        assertFails(RSRuntimeException.class, "float[1]", () -> script.forEach_scale(floats, ints(0)));
        assertFails(RSRuntimeException.class, "one shape", () -> script.forEach_scale(ints(0, 0), ints(0)));
        assertFails(RSRuntimeException.class, "needs an output", () -> script.forEach_scale(ints(0), null));
        assertFails(RSIllegalArgumentException.class, "slot 99", () -> script.setVar(99, 1));
        assertFails(RSIllegalArgumentException.class, "not a handle", () -> script.setVar(0, floats));
        assertFails(RSIllegalArgumentException.class, "cannot hold", () -> script.setVar(2, script.getFieldID_gain()));
        RenderScript other = newContext(RenderScript.ContextType.NORMAL);
        assertFails(RSIllegalArgumentException.class, "context", () -> new ScriptC_maths(other).set_other(floats));
        other.destroy();
    }

    @Test
    public void aDamagedPackageIsRefused() {
        for (String text : new String[] {"not base64!", "AAAAAAAA"}) {
            assertThrows(RSRuntimeException.class, () -> new ScriptC(rs, new String[] {text}) { });
        }
    }

    @Test
    public void localTimeFollowsTheZone() {
        ScriptC_events script = new ScriptC_events(rs);
        script.setTimeZone("America/New_York");
        Allocation noons = Allocation.createSized(rs, Element.I64(rs), 2);
        // Noon in UTC on 1 January and on 1 July 2021.
        noons.copyFrom(new long[] {1609502400, 1625140800});
        Allocation out = Allocation.createSized(rs, Element.I32_2(rs), 2);
        script.forEach_local_hour(noons, out);
        assertInts(out, 7, 0, 8, 1);
    }
}
