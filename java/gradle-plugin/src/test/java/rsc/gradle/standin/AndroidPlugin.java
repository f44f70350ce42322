package rsc.gradle.standin;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import kotlin.Pair;
import kotlin.Unit;
import kotlin.jvm.functions.Function1;
import org.gradle.api.Action;
import org.gradle.api.NamedDomainObjectContainer;
import org.gradle.api.Plugin;
import org.gradle.api.Project;
import org.gradle.api.Task;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.tasks.TaskProvider;

/** The names and overloads of the Android Gradle Plugin that ours calls, with a debug variant for each flavour. */
public class AndroidPlugin implements Plugin<Project> {
    @Override
    public void apply(Project project) {
        Android android = project.getExtensions().create("android", Android.class, project);
        Components components = project.getExtensions().create("androidComponents", Components.class);
        project.getConfigurations().create("implementation");
        project.afterEvaluate(unused -> {
            components.finalizers.forEach(action -> action.execute(android));
            for (Flavor flavor : android.productFlavors) {
                components.listeners.forEach(action -> action.execute(new Variant(project, flavor.name)));
            }
        });
    }

    public static class Android {
        public final Flavor defaultConfig = new Flavor("main");
        public final BuildFeatures buildFeatures = new BuildFeatures();
        public final NamedDomainObjectContainer<Flavor> productFlavors;
        public final NamedDomainObjectContainer<SourceSet> sourceSets;

        public Android(Project project) {
            productFlavors = project.getObjects().domainObjectContainer(Flavor.class, Flavor::new);
            sourceSets = project.getObjects().domainObjectContainer(SourceSet.class, SourceSet::new);
        }
    }

    public static class BuildFeatures {
        public Boolean renderScript;
    }

    public static class Flavor {
        public final String name;
        public Integer minSdk;
        public Integer renderscriptTargetApi;
        public Boolean renderscriptSupportModeEnabled;

        Flavor(String name) {
            this.name = name;
        }
    }

    public static class SourceSet {
        public final String name;
        public final Folders renderscript = new Folders();

        SourceSet(String name) {
            this.name = name;
        }
    }

    public static class Folders {
        public List<Object> srcDirs = new ArrayList<>();
    }

    public static class Version {
        public final int major = 8;
    }

    public static class Selector {
        public Selector all() {
            return this;
        }
    }

    public static class Components {
        public final Version pluginVersion = new Version();
        final List<Action<Android>> finalizers = new ArrayList<>();
        final List<Action<Variant>> listeners = new ArrayList<>();

        public void finalizeDsl(Action<Android> action) {
            finalizers.add(action);
        }

        public void finalizeDsl(Function1<Android, Unit> function) {
            finalizers.add(function::invoke);
        }

        public Selector selector() {
            return new Selector();
        }

        public void onVariants(Selector selector, Action<Variant> action) {
            listeners.add(action);
        }

        public void onVariants(Selector selector, Function1<Variant, Unit> function) {
            listeners.add(function::invoke);
        }
    }

    public static class Variant {
        public final String name;
        public final String buildType = "debug";
        public final String flavorName;
        public final List<Pair<String, String>> productFlavors;
        public final Sources sources;

        Variant(Project project, String flavor) {
            name = flavor + "Debug";
            flavorName = flavor;
            productFlavors = Collections.singletonList(new Pair<>("tier", flavor));
            sources = new Sources(project);
        }
    }

    public static class Sources {
        public final Generated java;
        public final Generated res;

        Sources(Project project) {
            java = new Generated(project, "java");
            res = new Generated(project, "res");
        }
    }

    public static class Generated {
        private final Project project;
        private final String kind;

        Generated(Project project, String kind) {
            this.project = project;
            this.kind = kind;
        }

        public <T extends Task> void addGeneratedSourceDirectory(
                TaskProvider<T> provider, Function1<T, DirectoryProperty> output) {
            String folder = "generated/" + kind + "/" + provider.getName();
            provider.configure(task -> output.invoke(task).set(project.getLayout().getBuildDirectory().dir(folder)));
        }
    }
}
