package androidx.renderscript;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Locale;

/** Loads the native library: the file that the property {@code rsc.library} names, else the jar's, else the app's. */
final class NativeLibrary {
    private static final String NAME = "rsc_jni";
    /** Tells {@code JNI_OnLoad} the class to register its methods on. */
    private static final String CLASS_PROPERTY = "rsc.jni.class";
    private static final long EXIT_WAIT_MILLIS = 10_000;

    private static boolean loaded;

    private NativeLibrary() {}

    static synchronized void load() {
        if (loaded) {
            return;
        }
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).replace(" ", "");
        String platform = system + "-" + System.getProperty("os.arch").replace("amd64", "x86_64");
        // A literal is one object in the whole process, so copies of this class in other packages take turns too.
        synchronized (CLASS_PROPERTY) {
            System.setProperty(CLASS_PROPERTY, Native.class.getName());
            try {
                load(platform);
            } catch (IOException | UnsatisfiedLinkError e) {
                RSRuntimeException failure = new RSRuntimeException("rsc cannot load its native library for "
                        + platform + "; it runs only in a 64-bit process, on ARM or x86: " + e.getMessage());
                failure.initCause(e);
                throw failure;
            }
        }
        loaded = true;
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(NativeLibrary::prepareForExit, "RSExit"));
        } catch (IllegalStateException e) {
            Native.warn("the process is already exiting, so work that is left in flight will not be waited for");
        }
    }

    /**
     * Apps leave their context open, but a driver may crash if the process exits under its threads, and a GPU's last
     * {@code rsDebug} lines and faults would go unseen. A script that never ends must not keep the process, though.
     */
    private static void prepareForExit() {
        Thread waiter = new Thread(Native::prepareForExit, "RSExit");
        waiter.setDaemon(true);
        waiter.start();
        try {
            waiter.join(EXIT_WAIT_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static void load(String platform) throws IOException {
        String path = System.getProperty("rsc.library");
        if (path != null) {
            System.load(new File(path).getAbsolutePath());
            return;
        }
        String name = System.mapLibraryName(NAME);
        try (InputStream packed = Native.class.getResourceAsStream("/META-INF/native/" + platform + "/" + name)) {
            if (packed == null) {
                System.loadLibrary(NAME);
                return;
            }
            File file = File.createTempFile("rsc", name);
            try {
                copy(packed, file);
                System.load(file.getAbsolutePath());
            } finally {
                if (!file.delete()) {
                    file.deleteOnExit();
                }
            }
        }
    }

    /** Android has no {@code java.nio.file} before API 26. */
    private static void copy(InputStream from, File file) throws IOException {
        try (OutputStream to = new FileOutputStream(file)) {
            byte[] buffer = new byte[1 << 16];
            for (int count = from.read(buffer); count >= 0; count = from.read(buffer)) {
                to.write(buffer, 0, count);
            }
        }
    }
}
