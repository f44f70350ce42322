package rsc.gradle;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import org.gradle.api.GradleException;

/** {@code rsc java}, with a project's options. */
final class Command {
    private static final int OLDEST_API = 11;
    /** RenderScript gained nothing later, and rsc compiles for it by default. */
    private static final int NEWEST_API = 24;

    private final File executable;
    private final List<String> arguments;
    private final Collection<File> searchPath;
    private final int targetApi;
    private final int minSdk;
    private final String identity;

    /** What one run had to say, as lines of JSON. */
    static final class Outcome {
        final boolean succeeded;
        final List<String> lines;

        Outcome(boolean succeeded, List<String> lines) {
            this.succeeded = succeeded;
            this.lines = lines;
        }
    }

    /** Either level may be null. */
    Command(File executable, List<String> arguments, Collection<File> searchPath, Integer targetApi, Integer minSdk)
            throws IOException {
        this.executable = executable;
        this.arguments = arguments;
        this.searchPath = searchPath;
        this.targetApi = targetApi == null ? NEWEST_API : Math.max(targetApi, OLDEST_API);
        this.minSdk = minSdk == null ? 0 : minSdk;
        Digest digest = new Digest().add(Files.readAllBytes(executable.toPath())).add(targetApi + " " + minSdk);
        arguments.forEach(digest::add);
        identity = digest.finish();
        // A repository keeps no permissions.
        if (!executable.canExecute() && !executable.setExecutable(true)) {
            throw new IOException("Cannot make " + executable + " executable");
        }
    }

    /** Differs if anything but the sources could change the classes. */
    String identity() {
        return identity;
    }

    /** Compiles a script into {@code folder}, which appears only when it is whole. */
    Outcome run(File script, Path folder) {
        try {
            Path draft = Files.createTempDirectory(folder.getParent(), "draft");
            Outcome outcome = runAt(targetApi, script, draft);
            if (!outcome.succeeded && targetApi < Math.min(minSdk, NEWEST_API)) {
                outcome = runAt(minSdk, script, draft);
            }
            if (outcome.succeeded) {
                Files.move(draft, folder);
            }
            return outcome;
        } catch (IOException | InterruptedException failure) {
            throw new GradleException("Cannot run " + executable + " on " + script, failure);
        }
    }

    private Outcome runAt(int level, File script, Path folder) throws IOException, InterruptedException {
        List<String> line = new ArrayList<>();
        Collections.addAll(line, executable.getPath(), "java", script.getPath(), "-o", folder.toString());
        line.add("--message-format=json");
        searchPath.forEach(headers -> Collections.addAll(line, "-I", headers.getPath()));
        if (level < NEWEST_API) {
            line.add("--target-api=" + level);
        }
        line.addAll(arguments);

        Process process = new ProcessBuilder(line).redirectErrorStream(true).start();
        try (BufferedReader output =
                new BufferedReader(new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8))) {
            List<String> lines = output.lines().collect(Collectors.toList());
            return new Outcome(process.waitFor() == 0, lines);
        }
    }
}
