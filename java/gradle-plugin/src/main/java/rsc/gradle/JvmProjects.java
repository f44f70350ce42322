package rsc.gradle;

import org.gradle.api.Project;
import org.gradle.api.artifacts.dsl.DependencyHandler;
import org.gradle.api.file.SourceDirectorySet;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.SourceSet;
import org.gradle.api.tasks.SourceSetContainer;
import org.gradle.api.tasks.TaskProvider;

/** Plain Java and Kotlin projects. Each source set gains {@code renderscript} folders, as Android's have. */
final class JvmProjects {
    private JvmProjects() {
    }

    static void configure(Project project, RscExtension settings) {
        settings.getApiPackage().convention(Artifacts.ANDROIDX);
        Provider<String> library = settings.getApiPackage().map(Artifacts::jar);
        DependencyHandler dependencies = project.getDependencies();
        project.getExtensions().getByType(SourceSetContainer.class).all(sourceSet -> {
            addTask(project, sourceSet);
            dependencies.addProvider(sourceSet.getImplementationConfigurationName(), library);
            dependencies.add(sourceSet.getCompileOnlyConfigurationName(), Artifacts.standIns());
        });
        // The generated classes are public, and extend the library's.
        project.getPluginManager().withPlugin("java-library", plugin -> {
            dependencies.addProvider("api", library);
            dependencies.add("compileOnlyApi", Artifacts.standIns());
        });
    }

    private static void addTask(Project project, SourceSet sourceSet) {
        SourceDirectorySet scripts = project.getObjects().sourceDirectorySet("renderscript", "RenderScript source");
        scripts.srcDir("src/" + sourceSet.getName() + "/rs");
        sourceSet.getExtensions().add(SourceDirectorySet.class, "renderscript", scripts);

        String name = sourceSet.getTaskName("compile", "Rsc");
        String output = "generated/sources/rsc/java/" + sourceSet.getName();
        TaskProvider<CompileScripts> compile = project.getTasks().register(name, CompileScripts.class, task -> {
            task.getSourceDirs().from(scripts.getSourceDirectories());
            task.getJavaDir().set(project.getLayout().getBuildDirectory().dir(output));
        });
        sourceSet.getJava().srcDir(compile.flatMap(CompileScripts::getJavaDir));
    }
}
