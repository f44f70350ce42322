package android.os;

import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** The work that waits for a thread. */
public final class Looper {
    final BlockingQueue<Runnable> queue = new LinkedBlockingQueue<>();
}
