package android.os;

/** Gives work to a looper's thread. */
public class Handler {
    private final Looper looper;

    public Handler(Looper looper) {
        this.looper = looper;
    }

    public boolean post(Runnable work) {
        return looper.queue.add(work);
    }
}
