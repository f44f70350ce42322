package rsc.test;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RSInvalidStateException;
import androidx.renderscript.RSRuntimeException;
import androidx.renderscript.RenderScript;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.Test;

public class EventsTest extends Fixture {
    private final BlockingQueue<String> heard = new LinkedBlockingQueue<>();

    private String next() throws InterruptedException {
        return heard.poll(60, TimeUnit.SECONDS);
    }

    @Test
    public void messagesArriveInOrderOnAThreadThatMayUseTheContext() throws InterruptedException {
        Thread caller = Thread.currentThread();
        rs.setMessageHandler(new RenderScript.RSMessageHandler() {
            @Override
            public void run() {
                rs.finish();
                heard.add(mID + " " + mLength + " " + mData[1] + " " + (Thread.currentThread() == caller));
            }
        });
        new ScriptC_events(rs).invoke_count_to(50);
        rs.sendMessage(99, null);
        for (int i = 1; i <= 50; i++) {
            assertEquals(i + " 8 " + -i + " false", next());
        }
        assertEquals("99 0 0 false", next());
    }

    @Test
    public void withNoHandlerAFaultIsThrownAndTheContextGoesOn() {
        ScriptC_events script = new ScriptC_events(rs);
        Allocation out = ints(0);
        assertFails(RSRuntimeException.class, "events.rscript", () -> {
            script.forEach_load(out);
            rs.finish();
        });
        assertThrows(RSInvalidStateException.class, () -> out.copyTo(new int[1]));
        script.set_target(ints(3));
        script.forEach_load(out);
        assertInts(out, 3);
    }

    @Test
    public void aDebugContextTellsItsHandlerOfAStrayStore() throws InterruptedException {
        RenderScript debug = newContext(RenderScript.ContextType.DEBUG);
        debug.setErrorHandler(new RenderScript.RSErrorHandler() {
            @Override
            public void run() {
                heard.add(mErrorNum + " " + mErrorMessage);
            }
        });
        ScriptC_events script = new ScriptC_events(debug);
        script.set_target(Allocation.createSized(debug, Element.I32(debug), 1));
        script.invoke_store(100);
        String error = next();
        assertTrue(error, error.startsWith("2048 ") && error.contains("`store`"));
        debug.destroy();
    }

    @Test
    public void largeLocalsDoNotNeedTheCallersStack() throws Exception {
        Allocation out = ints(0);
        FutureTask<Void> task = new FutureTask<>(() -> {
            ScriptC_events script = new ScriptC_events(rs);
            script.set_target(out);
            script.invoke_use_much_stack(1024);
        }, null);
        new Thread(null, task, "small", 256 << 10).start();
        task.get();
        assertInts(out, 1024);
    }

    @Test
    public void endlessRecursionOnASmallStackIsAnException() throws Exception {
        FutureTask<RSRuntimeException> task =
                new FutureTask<>(() -> assertThrows(RSRuntimeException.class, new ScriptC_events(rs)::invoke_recurse));
        new Thread(null, task, "small", 256 << 10).start();
        assertTrue(task.get().getMessage(), task.get().getMessage().contains("stack"));
    }
}
