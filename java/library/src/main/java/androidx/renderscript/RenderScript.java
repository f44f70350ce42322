package androidx.renderscript;

import android.content.Context;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** A context: a device, and the allocations and scripts that were made on it. */
public class RenderScript {
    /** Lets rsc choose the device. */
    public static final int CREATE_FLAG_NONE = 0;
    /** Keeps all work on the processor. */
    public static final int CREATE_FLAG_LOW_LATENCY = 2;
    /** The same. */
    public static final int CREATE_FLAG_LOW_POWER = 4;

    private static final int ERROR_FATAL_DEBUG = 0x800;
    private static final int ERROR_FATAL_UNKNOWN = 0x1000;

    /** What {@code create} has returned, by its type, flags and API level. */
    private static final Map<List<Object>, RenderScript> PROCESS_CONTEXTS = new HashMap<>();
    private static volatile File diskCache;

    /**
     * Held over each native call, and guards the state of the context's objects. A thread that waits here holds up
     * nothing, whereas one that waited in native code with an array pinned would hold up the collector.
     */
    final Object lock = new Object();
    final Device device;
    /** The scripts whose globals follow an allocation that is resized or moved. */
    final Set<Script> scripts = Collections.newSetFromMap(new WeakHashMap<>());
    /** The connections that have to be closed with the context. */
    final Set<Surfaces> connected = Collections.newSetFromMap(new WeakHashMap<>());

    private final Context applicationContext;
    private final ContextType type;
    private final Messages messages = new Messages();
    private final Map<String, BaseObj> predefined = new HashMap<>();
    private final Object owner = new Object();
    private volatile boolean shared;
    private volatile boolean destroyed;

    /** How carefully a context runs its scripts. */
    public enum ContextType {
        /** At full speed. An access out of range harms nothing outside its allocation. */
        NORMAL,
        /** An access out of range is an error, which names its source line and its cell. */
        DEBUG,
        /** The same as {@link #NORMAL}. */
        PROFILE
    }

    /** The argument of {@link #setPriority}. */
    public enum Priority {
        /** Below other work. */
        LOW,
        /** The default. */
        NORMAL
    }

    /** Receives messages, in order, on a thread of the context's. Override {@link #run}. */
    public static class RSMessageHandler implements Runnable {
        /** The message's bytes, followed by zeros. */
        protected int[] mData;
        /** The sender's number for it. */
        protected int mID;
        /** How many bytes were sent. */
        protected int mLength;

        @Override
        public void run() {}
    }

    /** Receives the faults of scripts, on the thread that receives messages. Override {@link #run}. */
    public static class RSErrorHandler implements Runnable {
        /** Where and why the script failed. */
        protected String mErrorMessage;
        /** Android's number for a fatal error: 0x800 in a debug context, else 0x1000. */
        protected int mErrorNum;

        @Override
        public void run() {}
    }

    private RenderScript(Context context, ContextType type, int flags) {
        this.applicationContext = context == null ? null : context.getApplicationContext();
        this.type = type;
        File cache = diskCache != null || context == null ? diskCache : context.getCacheDir();
        boolean hostOnly = (flags & (CREATE_FLAG_LOW_LATENCY | CREATE_FLAG_LOW_POWER)) != 0;
        this.device = Device.open(type == ContextType.DEBUG, hostOnly, cache, messages);
    }

    /**
     * Returns the process's context, which the first call makes. On a plain JVM, pass null.
     *
     * @throws RSRuntimeException in a 32-bit process, or one that may not generate code
     */
    public static RenderScript create(Context ctx) {
        return create(ctx, ContextType.NORMAL);
    }

    /** Returns the process's context of this type. */
    public static RenderScript create(Context ctx, ContextType ct) {
        return create(ctx, ct, CREATE_FLAG_NONE);
    }

    /** Returns the process's context of this type and with these flags. */
    public static RenderScript create(Context ctx, ContextType ct, int flags) {
        return create(ctx, 0, ct, flags);
    }

    /** Returns the process's context for this API level. Every level behaves alike. */
    public static RenderScript create(Context ctx, int sdkVersion) {
        return create(ctx, sdkVersion, ContextType.NORMAL);
    }

    /** Returns the process's context for this API level and of this type. */
    public static RenderScript create(Context ctx, int sdkVersion, ContextType ct) {
        return create(ctx, sdkVersion, ct, CREATE_FLAG_NONE);
    }

    /** Returns the process's context for this API level, of this type and with these flags. */
    public static RenderScript create(Context ctx, int sdkVersion, ContextType ct, int flags) {
        List<Object> key = Arrays.asList(ct, flags, sdkVersion);
        synchronized (PROCESS_CONTEXTS) {
            RenderScript rs = PROCESS_CONTEXTS.get(key);
            if (rs == null) {
                rs = createMultiContext(ctx, ct, flags, sdkVersion);
                rs.shared = true;
                PROCESS_CONTEXTS.put(key, rs);
            }
            return rs;
        }
    }

    /** Makes a context that is the caller's alone, and that {@link #destroy} ends. */
    public static RenderScript createMultiContext(Context ctx, ContextType ct, int flags, int apiNumber) {
        if ((flags & ~0xe) != 0) {
            throw new RSIllegalArgumentException("There are no such flags as 0x" + Integer.toHexString(flags));
        }
        return new RenderScript(ctx, Objects.requireNonNull(ct), flags);
    }

    /** Destroys every context that {@code create} has returned. The next call makes a new one. */
    public static void releaseAllContexts() {
        List<RenderScript> contexts;
        synchronized (PROCESS_CONTEXTS) {
            contexts = new ArrayList<>(PROCESS_CONTEXTS.values());
            PROCESS_CONTEXTS.clear();
        }
        for (RenderScript rs : contexts) {
            rs.close();
        }
    }

    /** Makes later contexts keep compiled code under this folder, in place of the app's cache folder. */
    public static void setupDiskCache(File cacheDir) {
        diskCache = cacheDir;
    }

    /** Does nothing: the platform's RenderScript is never used. */
    public static void forceCompat() {}

    /** Does nothing: the platform's RenderScript is never used. */
    public static void setBlackList(String blackList) {}

    /** Returns 8. Scripts have Android's 64-bit layout everywhere. */
    public static int getPointerSize() {
        return 8;
    }

    /** Returns 1, as Android does. */
    public static long getMinorVersion() {
        return 1;
    }

    /** Returns the application of the {@code Context} that this was made with, or null. */
    public final Context getApplicationContext() {
        return applicationContext;
    }

    /** Sets what receives the messages of {@code rsSendToClient} and {@link #sendMessage}. */
    public void setMessageHandler(RSMessageHandler msg) {
        messages.messageHandler = msg;
    }

    /** Returns the message handler, or null. */
    public RSMessageHandler getMessageHandler() {
        return messages.messageHandler;
    }

    /** Sets what receives the faults of scripts. Without one, the call that meets a fault throws. */
    public void setErrorHandler(RSErrorHandler msg) {
        messages.errorHandler = msg;
    }

    /** Returns the error handler, or null. */
    public RSErrorHandler getErrorHandler() {
        return messages.errorHandler;
    }

    /** Sends the handler a message, which follows the messages and errors of all earlier work. Data may be null. */
    public void sendMessage(int id, int[] data) {
        int[] words = data == null ? new int[0] : data;
        finish();
        messages.post(id, words, words.length * 4);
    }

    /** Accepts the hint, and does not act on it. */
    public void setPriority(Priority p) {
        validate();
    }

    /**
     * Returns lines for a bug report: the device in use, what has run where, and the outcome of a self-test of every
     * device, which can take seconds. Android has no such method.
     */
    public String getDeviceReport() {
        return call(() -> Native.describe(device.handle)) + "\n" + Native.testDevices();
    }

    /** Logs the device in use and what has run where. */
    public void contextDump() {
        Native.warn(call(() -> Native.describe(device.handle)));
    }

    /** Waits for all work. */
    public void finish() {
        run(() -> Native.finish(device.handle));
    }

    /**
     * Frees a context of {@link #createMultiContext} and all its objects. A context of {@code create} is shared by the
     * whole process, so for one of those it does nothing; see {@link #releaseAllContexts}.
     */
    public void destroy() {
        if (!shared) {
            close();
        }
    }

    private void close() {
        synchronized (lock) {
            validate();
            try {
                finish();
            } catch (RSRuntimeException e) {
                Native.warn(e.getMessage());
            }
            destroyed = true;
            new ArrayList<>(connected).forEach(Surfaces::disconnect);
            Reclaimer.releaseAll(owner);
            device.close();
        }
    }

    void validate() {
        if (destroyed) {
            throw new RSInvalidStateException("The RenderScript context was destroyed");
        }
    }

    /** Makes native calls. A script's fault goes to the error handler, if there is one. */
    void run(Runnable work) {
        synchronized (lock) {
            validate();
            try {
                work.run();
            } catch (Native.Fault fault) {
                int number = type == ContextType.DEBUG ? ERROR_FATAL_DEBUG : ERROR_FATAL_UNKNOWN;
                if (!messages.postError(number, fault.getMessage())) {
                    throw fault;
                }
            }
        }
    }

    /** Makes native calls whose result is needed, so that every failure is thrown. */
    <T> T call(Supplier<T> work) {
        synchronized (lock) {
            validate();
            return work.get();
        }
    }

    /** Makes a small native object, which lives no longer than the context. */
    Handle own(LongSupplier create) {
        return call(() -> new Handle(create.getAsLong(), owner));
    }

    /** As {@link #own}, for an object that takes about this many bytes, or may come to hold much memory. */
    Handle ownLarge(long bytes, LongSupplier create) {
        return own(() -> Reclaimer.create(bytes, create));
    }

    /** The context's one element or sampler of this name. If an app destroys it, there is a new one. */
    <T extends BaseObj> T predefined(String name, Class<T> kind, Supplier<T> create) {
        synchronized (predefined) {
            BaseObj object = predefined.get(name);
            if (object == null || object.isDestroyed()) {
                object = create.get();
                predefined.put(name, object);
            }
            return kind.cast(object);
        }
    }
}
