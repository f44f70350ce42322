package androidx.renderscript;

/** Names a native object, and keeps it until it is released or the collector finds the handle unreachable. */
final class Handle {
    /** Native code reads this. */
    private final long id;
    private final Reclaimer.Entry entry;

    /** {@code owner} is the token for {@link Reclaimer#releaseAll}, or null. It must not refer to the handle. */
    Handle(long id, Object owner) {
        this.id = id;
        this.entry = Reclaimer.track(this, this.id, owner);
    }

    /** Any thread may call this, any number of times. A later use of the handle throws. */
    void release() {
        entry.release();
    }
}
