package rsc.test;

import static org.junit.Assert.assertNotSame;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RSInvalidStateException;
import androidx.renderscript.RSRuntimeException;
import androidx.renderscript.RenderScript;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.Test;

public class LifetimeTest extends Fixture {
    @Test
    public void aPanicIsAnExceptionAndTheContextGoesOn() throws ReflectiveOperationException {
        Method panic = Class.forName("androidx.renderscript.Native").getDeclaredMethod("panic");
        panic.setAccessible(true);
        Throwable thrown = assertThrows(InvocationTargetException.class, () -> panic.invoke(null)).getCause();
        assertSame(RSRuntimeException.class, thrown.getClass());
        assertTrue(thrown.getMessage(), thrown.getMessage().endsWith("please report it: a test asked for it"));
        assertInts(ints(1, 2), 1, 2);
    }

    @Test
    public void theProcessSharesOneContextUntilItIsReleased() {
        RenderScript shared = RenderScript.create(null);
        shared.destroy();
        assertSame(shared, RenderScript.create(null));
        Allocation allocation = Allocation.createSized(shared, Element.U8(shared), 1);
        RenderScript.releaseAllContexts();
        assertFails(RSInvalidStateException.class, "context", () -> allocation.copyFrom(new byte[1]));
        allocation.destroy();
        assertNotSame(shared, RenderScript.create(null));
    }

    @Test
    public void lowLatencyKeepsToTheHost() {
        RenderScript host = RenderScript.createMultiContext(
                null, RenderScript.ContextType.NORMAL, RenderScript.CREATE_FLAG_LOW_LATENCY, 24);
        Allocation data = Allocation.createSized(host, Element.I32(host), 1);
        new ScriptC_maths(host).forEach_scale(data, data);
        String report = host.getDeviceReport();
        assertTrue(report, report.startsWith("running on host engine: 0 launches on the GPU, 1 on the host"));
        host.destroy();
    }

    @Test
    public void whatIsBoundOutlivesItsDestroy() {
        ScriptC_maths script = new ScriptC_maths(rs);
        Allocation source = ints(1, 2);
        script.set_other(source);
        source.destroy();
        Allocation out = ints(0, 0);
        script.forEach_reverse(out);
        script.destroy();
        assertInts(out, 2, 1);
        assertFails(RSInvalidStateException.class, "destroyed", () -> source.copyTo(new int[2]));
        assertFails(RSInvalidStateException.class, "already", source::destroy);
        assertFails(RSInvalidStateException.class, "destroyed", () -> script.set_gain(1));
    }

    @Test
    public void aContextForEachFrameIsDestroyedInAnyOrder() {
        Random random = new Random(2);
        for (int frame = 0; frame < 20; frame++) {
            RenderScript context = newContext(RenderScript.ContextType.NORMAL);
            ScriptC_maths script = new ScriptC_maths(context);
            Allocation data = Allocation.createSized(context, Element.I32(context), 1);
            data.copyFrom(new int[] {frame});
            script.forEach_scale(data, data);
            assertInts(data, 2 * frame);
            script.forEach_scale(data, data);
            List<Runnable> ends = Arrays.asList(context::destroy, script::destroy, data::destroy,
                    data.getType()::destroy, data.getElement()::destroy);
            Collections.shuffle(ends, random);
            ends.forEach(Runnable::run);
        }
    }

    @Test
    public void threadsShareAContextWhileItIsDestroyed() throws Exception {
        RenderScript context = newContext(RenderScript.ContextType.NORMAL);
        BlockingQueue<Integer> warm = new LinkedBlockingQueue<>();
        ExecutorService threads = Executors.newCachedThreadPool();
        List<Future<?>> ends = new ArrayList<>();
        for (int thread = 0; thread < 4; thread++) {
            int gain = thread;
            ends.add(threads.submit(() -> assertThrows(RSInvalidStateException.class, () -> {
                for (int round = 0; ; round++) {
                    ScriptC_maths script = new ScriptC_maths(context);
                    Allocation data = Allocation.createSized(context, Element.I32(context), 1);
                    data.copyFrom(new int[] {round});
                    script.set_gain(gain);
                    script.forEach_scale(data, data);
                    assertInts(data, gain * round);
                    if (round == 20) {
                        warm.add(gain);
                    }
                }
            })));
        }
        for (int thread = 0; thread < 4; thread++) {
            warm.poll(60, TimeUnit.SECONDS);
        }
        context.destroy();
        for (Future<?> end : ends) {
            end.get();
        }
        threads.shutdown();
    }

    @Test
    public void memoryThatIsNeverDestroyedStaysBounded() throws IOException {
        int bytes = 16 << 20;
        List<Runnable> leaks = Arrays.asList(
                () -> Allocation.createSized(rs, Element.U8(rs), bytes),
                () -> new ScriptC_events(rs).invoke_keep_bytes(bytes),
                () -> {
                    Allocation destroyed = Allocation.createSized(rs, Element.U8(rs), bytes);
                    new ScriptC_events(rs).set_target(destroyed);
                    destroyed.destroy();
                });
        for (Runnable leak : leaks) {
            leak.run();
            long before = mappedBytes();
            long most = 0;
            for (int round = 0; round < 48; round++) {
                leak.run();
                most = Math.max(most, mappedBytes() - before);
            }
            assertTrue("grew by " + (most >> 20) + " MiB", most < 32L * bytes);
        }
    }

    /** The system's own figure. It counts writable memory that was never touched too. */
    private static long mappedBytes() throws IOException {
        return Files.readAllLines(Paths.get("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmData:") || line.startsWith("RssShmem:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10)
                .sum();
    }
}
