package rsc.test;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import android.content.Context;
import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RenderScript;
import androidx.renderscript.Type;
import java.util.stream.IntStream;
import org.junit.After;
import org.junit.Rule;
import org.junit.function.ThrowingRunnable;
import org.junit.rules.Timeout;

/** A context of its own for each test, on the device that {@code RSC_DEVICE} names. */
public abstract class Fixture {
    @Rule public final Timeout timeout = Timeout.seconds(120);

    final RenderScript rs = newContext(RenderScript.ContextType.NORMAL);

    @After
    public void destroyContext() {
        rs.destroy();
    }

    static RenderScript newContext(RenderScript.ContextType type) {
        return RenderScript.createMultiContext(new Context(), type, RenderScript.CREATE_FLAG_NONE, 24);
    }

    Allocation ints(int... values) {
        Allocation allocation = Allocation.createSized(rs, Element.I32(rs), values.length);
        allocation.copyFrom(values);
        return allocation;
    }

    Allocation grid(Element element, int width, int height) {
        return Allocation.createTyped(rs, Type.createXY(rs, element, width, height));
    }

    Allocation grid(Element element, int width, int height, int... bytes) {
        Allocation allocation = grid(element, width, height);
        allocation.copyFrom(bytes(bytes));
        return allocation;
    }

    static byte[] bytes(int... values) {
        byte[] bytes = new byte[values.length];
        IntStream.range(0, values.length).forEach(i -> bytes[i] = (byte) values[i]);
        return bytes;
    }

    static void assertInts(Allocation allocation, int... expected) {
        int[] actual = new int[expected.length];
        allocation.copyTo(actual);
        assertArrayEquals(expected, actual);
    }

    static void assertBytes(Allocation allocation, int... expected) {
        byte[] actual = new byte[expected.length];
        allocation.copyTo(actual);
        assertArrayEquals(bytes(expected), actual);
    }

    static void assertFails(Class<? extends Throwable> kind, String naming, ThrowingRunnable call) {
        String message = assertThrows(kind, call).getMessage();
        assertTrue(message, message.contains(naming));
    }
}
