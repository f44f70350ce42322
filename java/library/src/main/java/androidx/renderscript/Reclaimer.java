package androidx.renderscript;

import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;

/**
 * Frees the native objects that an app never destroys.
 *
 * <p>Their handles weigh nothing on Java's heap, so the collector would see no reason to run. It is therefore asked to
 * whenever native memory has doubled since the last time, and grown by at least {@link #HEADROOM}.
 */
final class Reclaimer {
    private static final long HEADROOM = 128L << 20;

    private static final Set<Entry> ENTRIES = Collections.newSetFromMap(new ConcurrentHashMap<>());
    private static final ReferenceQueue<Handle> UNREACHABLE = new ReferenceQueue<>();
    private static volatile long limit = HEADROOM;

    static {
        Thread thread = new Thread(Reclaimer::releaseForEver, "RSReclaimer");
        thread.setDaemon(true);
        thread.start();
    }

    private Reclaimer() {}

    /** Weak, not phantom, since only then can a sweep see at once what a collection has found. */
    static final class Entry extends WeakReference<Handle> {
        private final long id;
        private final Object owner;

        private Entry(Handle handle, long id, Object owner) {
            super(handle, UNREACHABLE);
            this.id = id;
            this.owner = owner;
        }

        /** Returns only once the object is freed, even if another thread is the one that frees it. */
        synchronized void release() {
            if (ENTRIES.contains(this)) {
                Native.release(id);
                ENTRIES.remove(this);
            }
        }
    }

    static Entry track(Handle handle, long id, Object owner) {
        Entry entry = new Entry(handle, id, owner);
        ENTRIES.add(entry);
        return entry;
    }

    static void releaseAll(Object owner) {
        for (Entry entry : ENTRIES) {
            if (entry.owner == owner) {
                entry.release();
            }
        }
    }

    /** Makes a native object of about this many bytes, after a collection if one is due or memory runs out. */
    static long create(long bytes, LongSupplier create) {
        if (Native.footprint() + bytes > limit) {
            collect(bytes);
        }
        try {
            return create.getAsLong();
        } catch (Native.OutOfMemory e) {
            collect(0);
            return create.getAsLong();
        }
    }

    private static void collect(long wanted) {
        // On Android, System.gc() only makes a note.
        Runtime.getRuntime().gc();
        for (Entry entry : ENTRIES) {
            if (entry.get() == null) {
                entry.release();
            }
        }
        long live = Native.footprint() + wanted;
        limit = live + Math.max(live, HEADROOM);
    }

    private static void releaseForEver() {
        while (true) {
            try {
                ((Entry) UNREACHABLE.remove()).release();
            } catch (InterruptedException | RSRuntimeException e) {
                Native.warn("while freeing an object: " + e);
            }
        }
    }
}
