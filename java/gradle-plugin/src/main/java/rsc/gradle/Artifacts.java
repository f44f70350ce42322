package rsc.gradle;

import java.util.Locale;
import org.gradle.api.InvalidUserDataException;

/** The coordinates of what {@code scripts/package} publishes beside this plugin. */
final class Artifacts {
    static final String ANDROIDX = "androidx.renderscript";
    static final String SUPPORT_V8 = "android.support.v8.renderscript";
    static final String PLATFORM = "android.renderscript";

    private static final String VERSION = Artifacts.class.getPackage().getImplementationVersion();

    private Artifacts() {
    }

    /** The command, built for the machine that Gradle runs on. */
    static String compiler() {
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT).replace(" ", "");
        String processor = System.getProperty("os.arch").replace("amd64", "x86_64");
        return named("rsc") + ":" + (system.startsWith("windows") ? "windows" : system) + "-" + processor + "@exe";
    }

    /** The classes of Android that the API's signatures name, for compiling on a plain JVM. */
    static String standIns() {
        return named("rsc-stand-ins");
    }

    static String jar(String apiPackage) {
        return named(library(apiPackage));
    }

    static String aar(String apiPackage) {
        if (apiPackage.equals(PLATFORM)) {
            throw new InvalidUserDataException(
                "No library can supply " + PLATFORM + " on a device. Import " + ANDROIDX + " in its place.");
        }
        return named(library(apiPackage) + "-android");
    }

    private static String library(String apiPackage) {
        switch (apiPackage) {
            case ANDROIDX:
                return "rsc-androidx";
            case SUPPORT_V8:
                return "rsc-support-v8";
            case PLATFORM:
                return "rsc-platform";
            default:
                throw new InvalidUserDataException("rsc.apiPackage is '" + apiPackage + "', and must be "
                    + ANDROIDX + ", " + SUPPORT_V8 + " or " + PLATFORM + ".");
        }
    }

    private static String named(String artifact) {
        return "rsc:" + artifact + ":" + VERSION;
    }
}
