package rsc.gradle;

import org.gradle.api.Plugin;
import org.gradle.api.Project;
import org.gradle.api.artifacts.Configuration;

/** The plugin {@code rsc.renderscript}: compiles a project's scripts with rsc, and adds the library that runs them. */
public class RscPlugin implements Plugin<Project> {
    private static final String[] ANDROID_PLUGINS = {
        "com.android.application", "com.android.library", "com.android.dynamic-feature", "com.android.test",
    };

    @Override
    public void apply(Project project) {
        RscExtension settings = project.getExtensions().create("rsc", RscExtension.class);
        Configuration compiler = project.getConfigurations().create("rscCompiler");
        compiler.setCanBeConsumed(false);
        compiler.setDescription("The rsc command for this machine.");
        compiler.defaultDependencies(all -> all.add(project.getDependencies().create(Artifacts.compiler())));

        project.getTasks().withType(CompileScripts.class).configureEach(task -> {
            task.setGroup("build");
            task.setDescription("Compiles RenderScript into Java classes.");
            task.getCompiler().from(compiler);
            task.getIncludeDirs().from(settings.getIncludeDirs());
            task.getOptions().addAll(settings.getOptions());
            task.getApiPackage().set(settings.getApiPackage());
            task.getTargetApi().convention(settings.getTargetApi());
            task.getForStudio().set(project.getProviders().gradleProperty("android.injected.invoked.from.ide")
                .map(Boolean::parseBoolean).orElse(false));
            task.getScriptsDir().set(project.getLayout().getBuildDirectory().dir("rsc/" + task.getName()));
        });

        project.getPluginManager().withPlugin("java", plugin -> JvmProjects.configure(project, settings));
        for (String id : ANDROID_PLUGINS) {
            project.getPluginManager().withPlugin(id, plugin -> new AndroidProject(project, settings).configure());
        }
    }
}
