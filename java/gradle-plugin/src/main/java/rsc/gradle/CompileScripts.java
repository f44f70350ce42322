package rsc.gradle;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.inject.Inject;
import javax.lang.model.SourceVersion;
import org.gradle.api.DefaultTask;
import org.gradle.api.GradleException;
import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.file.FileCollection;
import org.gradle.api.file.FileSystemOperations;
import org.gradle.api.file.FileTree;
import org.gradle.api.model.ObjectFactory;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.provider.Property;
import org.gradle.api.tasks.CacheableTask;
import org.gradle.api.tasks.Console;
import org.gradle.api.tasks.IgnoreEmptyDirectories;
import org.gradle.api.tasks.Input;
import org.gradle.api.tasks.InputFiles;
import org.gradle.api.tasks.Internal;
import org.gradle.api.tasks.Optional;
import org.gradle.api.tasks.OutputDirectory;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;
import org.gradle.api.tasks.SkipWhenEmpty;
import org.gradle.api.tasks.TaskAction;

/**
 * Runs {@code rsc java} on the scripts that have changed.
 *
 * <p>Each script's classes are kept in a folder that is named after a digest of all that they depend on. So a script is
 * up to date exactly if its folder exists, on any machine that the build cache brings it to.
 */
@CacheableTask
public abstract class CompileScripts extends DefaultTask {
    /** Folders of scripts. One in an earlier folder hides those with its path in the later ones. */
    @Internal
    public abstract ConfigurableFileCollection getSourceDirs();

    /** Further folders of headers. */
    @Internal
    public abstract ConfigurableFileCollection getIncludeDirs();

    /** The one file that is the rsc command. */
    @InputFiles
    @PathSensitive(PathSensitivity.NONE)
    public abstract ConfigurableFileCollection getCompiler();

    /** See {@link RscExtension#getApiPackage}. */
    @Input
    public abstract Property<String> getApiPackage();

    /** See {@link RscExtension#getOptions}. */
    @Input
    public abstract ListProperty<String> getOptions();

    /** See {@link RscExtension#getTargetApi}. */
    @Input
    @Optional
    public abstract Property<Integer> getTargetApi();

    /** Android's build raises the target to this level, so a script may rely on what it adds. */
    @Input
    @Optional
    public abstract Property<Integer> getMinSdk();

    /** Whether Android Studio reads the log. */
    @Console
    public abstract Property<Boolean> getForStudio();

    /** The classes, by package. */
    @OutputDirectory
    public abstract DirectoryProperty getJavaDir();

    /** Android resources that make {@code R.raw.NAME} exist. */
    @OutputDirectory
    @Optional
    public abstract DirectoryProperty getResDir();

    /** Each script's own classes. */
    @OutputDirectory
    public abstract DirectoryProperty getScriptsDir();

    @Inject
    protected abstract ObjectFactory getObjects();

    @Inject
    protected abstract FileSystemOperations getFileSystem();

    /** The scripts. */
    @InputFiles
    @SkipWhenEmpty
    @IgnoreEmptyDirectories
    @PathSensitive(PathSensitivity.RELATIVE)
    public FileTree getScripts() {
        return scriptsIn(getSourceDirs());
    }

    /** Tells Gradle what to build first, and what to watch in a continuous build. */
    @InputFiles
    @IgnoreEmptyDirectories
    @PathSensitive(PathSensitivity.RELATIVE)
    public FileTree getHeaders() {
        return searchPath().getAsFileTree().matching(files -> files.include("**/*.rsh", "**/*.h"));
    }

    /** For each script, a digest of it and of what it includes, wherever that lies. */
    @Input
    public Map<String, String> getSourceDigests() {
        Includes includes = new Includes(searchPath().getFiles());
        Map<String, String> digests = new TreeMap<>();
        scriptsByPath().forEach((path, file) -> digests.put(path, includes.digest(file)));
        return digests;
    }

    /** Brings the outputs up to date. */
    @TaskAction
    public void compile() throws IOException {
        Command command = new Command(getCompiler().getSingleFile(), arguments(), searchPath().getFiles(),
            getTargetApi().getOrNull(), getMinSdk().getOrNull());
        Path kept = getScriptsDir().get().getAsFile().toPath();
        Map<String, File> scripts = scriptsByPath();
        Map<String, Path> folders = new TreeMap<>();
        getSourceDigests().forEach((path, digest) ->
            folders.put(path, kept.resolve(new Digest().add(path).add(digest).add(command.identity()).finish())));
        for (File folder : kept.toFile().listFiles(folder -> !folders.containsValue(folder.toPath()))) {
            getFileSystem().delete(files -> files.delete(folder));
        }

        List<String> stale =
            folders.keySet().stream().filter(path -> !Files.exists(folders.get(path))).collect(Collectors.toList());
        stale.forEach(path -> getLogger().info("rsc: compiling {}", path));
        List<Command.Outcome> outcomes = stale.parallelStream()
            .map(path -> command.run(scripts.get(path), folders.get(path))).collect(Collectors.toList());
        Diagnostics diagnostics = new Diagnostics(getLogger(), getForStudio().get());
        outcomes.forEach(outcome -> outcome.lines.forEach(diagnostics::show));
        if (outcomes.stream().anyMatch(outcome -> !outcome.succeeded)) {
            throw new GradleException("RenderScript did not compile:\n" + diagnostics.errors());
        }

        OutputFolder classes = new OutputFolder(getJavaDir().get().getAsFile().toPath());
        for (Map.Entry<String, Path> script : folders.entrySet()) {
            classes.addClasses(script.getKey(), script.getValue());
        }
        classes.write();
        if (getResDir().isPresent()) {
            writeResources(scripts.values());
        }
    }

    private void writeResources(Iterable<File> scripts) throws IOException {
        OutputFolder resources = new OutputFolder(getResDir().get().getAsFile().toPath());
        for (File script : scripts) {
            // As llvm-rs-cc names its bitcode.
            String name = script.getName().replaceAll("\\.[^.]*$|\\W", "").toLowerCase(Locale.ROOT);
            if (SourceVersion.isName(name)) {
                String note = "The script is in its ScriptC class.\n";
                resources.add("raw/" + name + ".bc", note.getBytes(StandardCharsets.US_ASCII));
            }
        }
        resources.write();
    }

    private List<String> arguments() {
        List<String> arguments = new ArrayList<>(getOptions().get());
        Collections.addAll(arguments, "--api-package", getApiPackage().get());
        return arguments;
    }

    private FileCollection searchPath() {
        return getObjects().fileCollection().from(getIncludeDirs(), getSourceDirs()).filter(path -> !path.isFile());
    }

    private Map<String, File> scriptsByPath() {
        Map<String, File> scripts = new TreeMap<>();
        for (File folder : getSourceDirs()) {
            scriptsIn(getObjects().fileCollection().from(folder)).visit(entry -> {
                if (!entry.isDirectory()) {
                    scripts.putIfAbsent(entry.getPath(), entry.getFile());
                }
            });
        }
        return scripts;
    }

    private static FileTree scriptsIn(FileCollection folders) {
        return folders.getAsFileTree().matching(files -> files.include("**/*.rs", "**/*.rscript", "**/*.fs"));
    }
}
