package rsc.gradle;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds what a script includes without compiling it, as the build cache needs.
 *
 * <p>It errs towards too much: it ignores conditions, takes every file that a name could mean, and takes an include by
 * a macro to mean everything that can be searched.
 */
final class Includes {
    private static final Pattern SPLICE = Pattern.compile("\\\\[ \\t]*\\r?\\n");
    private static final String GAP = "(?:[ \\t]++|/\\*.*?\\*/)*";
    /** The group is the file's name, where it is spelt out. */
    private static final Pattern INCLUDE = Pattern.compile(
        "(?:#" + GAP + "|__has_)(?:include|import)(?:_next)?\\b" + GAP + "\\(?" + GAP + "(?:[\"<]([^\">\\n]+)[\">])?");

    private final Collection<File> searchPath;

    Includes(Collection<File> searchPath) {
        this.searchPath = searchPath;
    }

    /** Changes whenever the script or a header that it could read does, but not when the project moves. */
    String digest(File script) {
        Digest digest = new Digest();
        try {
            visit(script, digest, new HashSet<>());
        } catch (IOException failure) {
            throw new UncheckedIOException("Cannot read " + script + " or its headers", failure);
        }
        return digest.finish();
    }

    private void visit(File file, Digest digest, Set<File> seen) throws IOException {
        digest.add(String.valueOf(file.isFile()));
        if (!file.isFile() || !seen.add(file.getCanonicalFile())) {
            return;
        }
        byte[] bytes = Files.readAllBytes(file.toPath());
        digest.add(bytes);
        List<File> folders = new ArrayList<>(searchPath);
        folders.add(0, file.getParentFile());
        Matcher include = INCLUDE.matcher(SPLICE.matcher(new String(bytes, StandardCharsets.UTF_8)).replaceAll(""));
        while (include.find()) {
            String name = include.group(1);
            for (File folder : folders) {
                if (name != null) {
                    String path = name.replace('\\', '/');
                    visit(new File(path).isAbsolute() ? new File(path) : new File(folder, path), digest, seen);
                } else if (seen.add(folder.getCanonicalFile())) {
                    for (Path header : OutputFolder.filesIn(folder.toPath())) {
                        visit(folder.toPath().resolve(header).toFile(), digest.add(header.toString()), seen);
                    }
                }
            }
        }
    }
}
