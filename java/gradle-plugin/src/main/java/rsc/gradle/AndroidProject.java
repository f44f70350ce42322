package rsc.gradle;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import kotlin.Pair;
import kotlin.jvm.functions.Function1;
import org.codehaus.groovy.runtime.InvokerHelper;
import org.gradle.api.Action;
import org.gradle.api.NamedDomainObjectCollection;
import org.gradle.api.Project;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.tasks.TaskProvider;

/**
 * Takes over from the RenderScript support of the Android Gradle Plugin (AGP), 7.4 or later.
 *
 * <p>AGP is called by name, as a Groovy build script calls it. So one jar serves every version, whichever class loader
 * holds it, and those that have dropped their RenderScript settings too.
 */
final class AndroidProject {
    private static final int FIRST_AGP_ON_ANDROIDX_BY_DEFAULT = 9;

    private final Project project;
    private final RscExtension settings;
    private final Object components;
    /** The block {@code android}, once the build script has filled it. */
    private Object android;

    AndroidProject(Project project, RscExtension settings) {
        this.project = project;
        this.settings = settings;
        components = project.getExtensions().getByName("androidComponents");
    }

    void configure() {
        call(components, "finalizeDsl", (Action<Object>) this::replaceSupport);
        call(components, "onVariants", call(call(components, "selector"), "all"), (Action<Object>) this::addTask);
    }

    private void replaceSupport(Object filled) {
        android = filled;
        List<Object> flavors = new ArrayList<>(container("productFlavors"));
        flavors.add(get(android, "defaultConfig"));
        boolean isSupportMode = false;
        for (Object flavor : flavors) {
            isSupportMode |= switchOff(flavor, "renderscriptSupportModeEnabled");
        }
        switchOff(get(android, "buildFeatures"), "renderScript");

        settings.getApiPackage().convention(isSupportMode && !isAndroidX() ? Artifacts.SUPPORT_V8 : Artifacts.ANDROIDX);
        // The generated classes are public, and extend the library's.
        String configuration = project.getPluginManager().hasPlugin("com.android.library") ? "api" : "implementation";
        project.getDependencies().add(configuration, Artifacts.aar(settings.getApiPackage().get()));
    }

    private boolean isAndroidX() {
        int major = (Integer) get(get(components, "pluginVersion"), "major");
        return project.getProviders().gradleProperty("android.useAndroidX").map(Boolean::parseBoolean)
            .getOrElse(major >= FIRST_AGP_ON_ANDROIDX_BY_DEFAULT);
    }

    private void addTask(Object variant) {
        String name = (String) get(variant, "name");
        List<String> flavors = new ArrayList<>();
        for (Object dimensionAndName : (List<?>) get(variant, "productFlavors")) {
            flavors.add((String) ((Pair<?, ?>) dimensionAndName).getSecond());
        }
        // From the highest priority down.
        Set<Object> sourceSets = new LinkedHashSet<>();
        Collections.addAll(sourceSets, name, get(variant, "buildType"), get(variant, "flavorName"));
        sourceSets.addAll(flavors);
        sourceSets.add("main");
        sourceSets.removeIf(sourceSet -> sourceSet == null || sourceSet.equals(""));

        String taskName = "compile" + Character.toUpperCase(name.charAt(0)) + name.substring(1) + "Rsc";
        TaskProvider<CompileScripts> compile = project.getTasks().register(taskName, CompileScripts.class, task -> {
            sourceSets.forEach(sourceSet -> task.getSourceDirs().from(scriptFolders((String) sourceSet)));
            task.getOptions().add("--profile=android");
            Integer targetApi = flavorSetting(flavors, "renderscriptTargetApi");
            if (!settings.getTargetApi().isPresent()) {
                task.getTargetApi().set(targetApi);
                task.getMinSdk().set(flavorSetting(flavors, "minSdk"));
            }
        });
        Object sources = get(variant, "sources");
        addGenerated(get(sources, "java"), compile, CompileScripts::getJavaDir);
        addGenerated(get(sources, "res"), compile, CompileScripts::getResDir);
    }

    private Object scriptFolders(String sourceSet) {
        Object declared = get(get(container("sourceSets").findByName(sourceSet), "renderscript"), "srcDirs");
        return declared != null ? declared : "src/" + sourceSet + "/rs";
    }

    /** A number that the first of the flavours sets, else {@code defaultConfig}, else null. */
    private Integer flavorSetting(List<String> flavors, String property) {
        return (Integer) flavors.stream().map(flavor -> get(container("productFlavors").getByName(flavor), property))
            .filter(Objects::nonNull).findFirst().orElse(get(get(android, "defaultConfig"), property));
    }

    /** A variant has no {@code folders} of a kind that the build has switched off. */
    private static void addGenerated(Object folders, Object task, Function1<CompileScripts, DirectoryProperty> output) {
        if (folders != null) {
            call(folders, "addGeneratedSourceDirectory", task, output);
        }
    }

    /** Returns whether it was on. */
    private static boolean switchOff(Object owner, String property) {
        boolean wasOn = Boolean.TRUE.equals(get(owner, property));
        if (has(owner, property)) {
            InvokerHelper.setProperty(owner, property, Boolean.FALSE);
        }
        return wasOn;
    }

    private NamedDomainObjectCollection<?> container(String name) {
        return (NamedDomainObjectCollection<?>) get(android, name);
    }

    private static boolean has(Object owner, String property) {
        return owner != null && InvokerHelper.getMetaClass(owner).hasProperty(owner, property) != null;
    }

    /** Null where there is no owner, or this version of AGP lacks the property. */
    private static Object get(Object owner, String property) {
        return has(owner, property) ? InvokerHelper.getProperty(owner, property) : null;
    }

    private static Object call(Object owner, String method, Object... arguments) {
        return InvokerHelper.invokeMethod(owner, method, arguments);
    }
}
