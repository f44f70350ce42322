package android.os;

/** Runs what is posted to its looper, until it is interrupted. */
public class HandlerThread extends Thread {
    private final Looper looper = new Looper();

    public HandlerThread(String name) {
        super(name);
    }

    public Looper getLooper() {
        return looper;
    }

    @Override
    public void run() {
        try {
            while (true) {
                looper.queue.take().run();
            }
        } catch (InterruptedException e) {
            interrupt();
        }
    }
}
