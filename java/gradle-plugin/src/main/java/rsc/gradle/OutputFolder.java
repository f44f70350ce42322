package rsc.gradle;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.gradle.api.GradleException;

/** What a folder is to hold. Writing it leaves alone the files that are already right. */
final class OutputFolder {
    private final Path root;
    private final Map<Path, byte[]> contents = new HashMap<>();
    private final Map<Path, String> scripts = new HashMap<>();

    OutputFolder(Path root) {
        this.root = root;
    }

    /** The files under a folder, if it exists, as sorted paths from it. */
    static List<Path> filesIn(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            return Collections.emptyList();
        }
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(Files::isRegularFile).map(folder::relativize).sorted().collect(Collectors.toList());
        }
    }

    void add(String path, byte[] bytes) {
        contents.put(Paths.get(path), bytes);
    }

    /** Scripts that define a struct alike share its class, however they comment it. */
    void addClasses(String script, Path folder) throws IOException {
        for (Path path : filesIn(folder)) {
            byte[] source = Files.readAllBytes(folder.resolve(path));
            byte[] other = contents.putIfAbsent(path, source);
            scripts.putIfAbsent(path, script);
            if (other != null && !withoutComments(other).equals(withoutComments(source))) {
                throw new GradleException(scripts.get(path) + " and " + script + " each need a different " + path
                    + ". Rename a struct or a script, or give one another java_package_name.");
            }
        }
    }

    void write() throws IOException {
        for (Path path : filesIn(root)) {
            if (!Arrays.equals(contents.get(path), Files.readAllBytes(root.resolve(path)))) {
                Files.delete(root.resolve(path));
            }
        }
        for (Map.Entry<Path, byte[]> entry : contents.entrySet()) {
            Path file = root.resolve(entry.getKey());
            if (!Files.exists(file)) {
                Files.createDirectories(file.getParent());
                Files.write(file, entry.getValue());
            }
        }
    }

    /** In what rsc writes, a comment shares no line with code. */
    private static String withoutComments(byte[] source) {
        return new String(source, StandardCharsets.US_ASCII).replaceAll("(?m)^ *[/*].*\n", "");
    }
}
