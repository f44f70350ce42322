package androidx.renderscript;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs a context's handlers, in order, on a thread of their own. */
final class Messages {
    /** Android's buffer is never shorter, and handlers read it without looking at the length. */
    private static final int LEAST_WORDS = 16;

    volatile RenderScript.RSMessageHandler messageHandler;
    volatile RenderScript.RSErrorHandler errorHandler;

    /** Its thread is no daemon, so that no message is lost at exit, and so it ends soon after the last one. */
    private final Executor executor =
            new ThreadPoolExecutor(0, 1, 100, TimeUnit.MILLISECONDS, new LinkedBlockingQueue<>(), work -> {
                Thread thread = new Thread(work, "RSMessageThread");
                thread.setDaemon(false);
                return thread;
            });

    void post(int id, byte[] data) {
        int[] words = new int[(data.length + 3) / 4];
        ByteBuffer.wrap(Arrays.copyOf(data, words.length * 4)).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(words);
        post(id, words, data.length);
    }

    void post(int id, int[] data, int length) {
        int[] words = Arrays.copyOf(data, Math.max(data.length, LEAST_WORDS));
        executor.execute(() -> {
            RenderScript.RSMessageHandler handler = messageHandler;
            if (handler == null) {
                Native.warn("message " + id + " was sent, but the context has no message handler");
                return;
            }
            handler.mID = id;
            handler.mData = words;
            handler.mLength = length;
            handler.run();
        });
    }

    /** Returns whether there is a handler to take it. */
    boolean postError(int number, String message) {
        RenderScript.RSErrorHandler handler = errorHandler;
        if (handler != null) {
            executor.execute(() -> {
                handler.mErrorNum = number;
                handler.mErrorMessage = message;
                handler.run();
            });
        }
        return handler != null;
    }
}
