package androidx.renderscript;

import java.io.File;
import java.lang.ref.WeakReference;
import java.util.concurrent.atomic.AtomicReference;

/**
 * A native context. Opening a GPU and making its pipelines is slow, so the last one to be given up waits, empty, for
 * the next {@link RenderScript}.
 */
final class Device {
    private static final AtomicReference<Device> SPARE = new AtomicReference<>();

    final Handle handle;
    private final boolean checked;
    private final boolean hostOnly;
    private final Inbox inbox = new Inbox();

    /** Where a script's messages arrive. Native code holds it, so it must keep nothing else alive. */
    static final class Inbox {
        private volatile WeakReference<Messages> messages;

        void receive(int id, byte[] data) {
            Messages target = messages.get();
            if (target != null) {
                target.post(id, data);
            }
        }
    }

    private Device(boolean checked, boolean hostOnly, File cacheFolder) {
        String folder = cacheFolder == null ? null : new File(cacheFolder, "rsc").getPath();
        this.checked = checked;
        this.hostOnly = hostOnly;
        handle = new Handle(Reclaimer.create(0, () -> Native.createContext(inbox, checked, hostOnly, folder)), null);
    }

    static Device open(boolean checked, boolean hostOnly, File cacheFolder, Messages messages) {
        NativeLibrary.load();
        Device device = SPARE.getAndSet(null);
        if (device != null && (device.checked != checked || device.hostOnly != hostOnly)) {
            device.handle.release();
            device = null;
        }
        if (device == null) {
            device = new Device(checked, hostOnly, cacheFolder);
        }
        device.inbox.messages = new WeakReference<>(messages);
        return device;
    }

    /** Gives up a device whose objects have all been released. */
    void close() {
        Device surplus = this;
        try {
            Native.finish(handle);
            Native.setTimeZone(handle, null);
            surplus = SPARE.getAndSet(this);
        } catch (RSRuntimeException e) {
            Native.warn(e.getMessage());
        }
        if (surplus != null) {
            surplus.handle.release();
        }
    }
}
