package rsc.test;

import static org.junit.Assert.assertThrows;

import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.Int3;
import androidx.renderscript.RSIllegalArgumentException;
import androidx.renderscript.RSInvalidStateException;
import androidx.renderscript.ScriptGroup;
import androidx.renderscript.ScriptIntrinsicConvolve3x3;
import androidx.renderscript.ScriptIntrinsicLUT;
import androidx.renderscript.Type;
import org.junit.Test;

public class GroupTest extends Fixture {
    private final ScriptC_maths first = new ScriptC_maths(rs);
    private final ScriptC_maths second = new ScriptC_maths(rs);
    private final Type pair = Type.createX(rs, Element.I32(rs), 2);

    @Test
    public void aChainRunsAgainWithNewInputsAndGlobals() {
        ScriptGroup.Builder2 builder = new ScriptGroup.Builder2(rs);
        ScriptGroup.Input input = builder.addInput();
        ScriptGroup.Closure scaled = builder.addKernel(first.getKernelID_scale(), pair, input);
        ScriptGroup.Closure sum = builder.addKernel(second.getKernelID_add(), pair, scaled.getReturn(), input);
        ScriptGroup group = builder.create("chain", sum.getReturn());
        assertInts((Allocation) group.execute(ints(1, 2))[0], 3, 6);
        first.set_gain(9);
        Allocation result = (Allocation) group.execute(ints(3, 4))[0];
        group.destroy();
        assertInts(result, 30, 40);
    }

    @Test
    public void resultsReachGlobalsAndSeveralOutputs() {
        ScriptGroup.Builder2 builder = new ScriptGroup.Builder2(rs);
        ScriptGroup.Input gain = builder.addInput();
        ScriptGroup.Closure scaled = builder.addKernel(
                first.getKernelID_scale(), pair, ints(1, 2), new ScriptGroup.Binding(first.getFieldID_gain(), gain));
        ScriptGroup.Closure reversed = builder.addKernel(second.getKernelID_reverse(), pair,
                new ScriptGroup.Binding(second.getFieldID_other(), scaled.getReturn()));
        Object[] results = builder.create("two", scaled.getReturn(), reversed.getReturn()).execute(5);
        assertInts((Allocation) results[0], 5, 10);
        assertInts((Allocation) results[1], 10, 5);
    }

    @Test
    public void aGlobalThatAnInvokableSetsGoesToAnotherScript() {
        ScriptGroup.Builder2 builder = new ScriptGroup.Builder2(rs);
        ScriptGroup.Closure call = builder.addInvoke(first.getInvokeID_set_gain_from(), (byte) 0, new Int3(1, 2, 4));
        ScriptGroup.Closure scaled = builder.addKernel(second.getKernelID_scale(), pair, ints(1, 2),
                new ScriptGroup.Binding(second.getFieldID_gain(), call.getGlobal(first.getFieldID_gain())));
        ScriptGroup group = builder.create("forward", scaled.getReturn());
        assertInts((Allocation) group.execute(new Object[0])[0], 7, 14);
    }

    @Test
    public void theFirstBuilderOrdersKernelsByTheirConnections() {
        ScriptC_maths third = new ScriptC_maths(rs);
        ScriptGroup group = new ScriptGroup.Builder(rs)
                .addKernel(third.getKernelID_reverse())
                .addKernel(second.getKernelID_scale())
                .addKernel(first.getKernelID_scale())
                .addConnection(pair, second.getKernelID_scale(), third.getFieldID_other())
                .addConnection(pair, first.getKernelID_scale(), second.getKernelID_scale())
                .create();
        Allocation out = ints(0, 0);
        group.setInput(first.getKernelID_scale(), ints(1, 2));
        group.setOutput(third.getKernelID_reverse(), out);
        group.execute();
        assertInts(out, 8, 4);
        assertThrows(RSIllegalArgumentException.class, () -> group.setInput(second.getKernelID_scale(), out));
    }

    @Test
    public void intrinsicsTakePart() {
        ScriptIntrinsicLUT lut = ScriptIntrinsicLUT.create(rs, Element.U8_4(rs));
        lut.setRed(3, 30);
        ScriptIntrinsicConvolve3x3 identity = ScriptIntrinsicConvolve3x3.create(rs, Element.U8_4(rs));
        Allocation data = grid(Element.U8_4(rs), 1, 1, 1, 2, 3, 4);
        ScriptGroup group = new ScriptGroup.Builder(rs)
                .addKernel(first.getKernelID_swap())
                .addKernel(identity.getKernelID())
                .addKernel(lut.getKernelID())
                .addConnection(data.getType(), first.getKernelID_swap(), identity.getFieldID_Input())
                .addConnection(data.getType(), identity.getKernelID(), lut.getKernelID())
                .create();
        group.setInput(first.getKernelID_swap(), data);
        group.setOutput(lut.getKernelID(), data);
        group.execute();
        assertBytes(data, 30, 2, 1, 4);
    }

    @Test
    public void aGraphMustBeConnectedAndHaveNoLoop() {
        ScriptGroup.Builder builder = new ScriptGroup.Builder(rs);
        assertFails(RSInvalidStateException.class, "no kernel", builder::create);
        builder.addKernel(first.getKernelID_scale()).addKernel(second.getKernelID_scale());
        assertFails(RSInvalidStateException.class, "connected", builder::create);
        builder.addConnection(pair, first.getKernelID_scale(), second.getKernelID_scale());
        assertFails(RSInvalidStateException.class, "loop",
                () -> builder.addConnection(pair, second.getKernelID_scale(), first.getFieldID_other()));
    }
}
