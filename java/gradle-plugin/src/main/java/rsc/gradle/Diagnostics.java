package rsc.gradle;

import groovy.json.JsonOutput;
import groovy.json.JsonSlurper;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.gradle.api.logging.LogLevel;
import org.gradle.api.logging.Logger;

/** Logs rsc's diagnostics in the forms that editors link to their source. */
final class Diagnostics {
    private final Logger log;
    private final boolean forStudio;
    private final Set<String> errors = new LinkedHashSet<>();

    Diagnostics(Logger log, boolean forStudio) {
        this.log = log;
        this.forStudio = forStudio;
    }

    /** Takes a line of rsc's output. Only a complaint about its usage is not JSON. */
    void show(String line) {
        if (!line.startsWith("{")) {
            errors.add(line);
            return;
        }
        Map<?, ?> diagnostic = (Map<?, ?>) new JsonSlurper().parseText(line);
        String headline = diagnostic.get("severity") + ": " + diagnostic.get("message");
        if (diagnostic.get("file") != null) {
            headline = diagnostic.get("file") + ":" + diagnostic.get("line") + ":" + diagnostic.get("column") + ": "
                + headline;
        }
        String rendered = (String) diagnostic.get("rendered");
        String text = rendered == null ? headline : headline + rendered.substring(rendered.indexOf('\n'));
        boolean isError = diagnostic.get("severity").equals("error");
        if (isError) {
            errors.add(headline);
        }
        log.log(isError ? LogLevel.ERROR : LogLevel.WARN, "{}", forStudio ? asBuildIssue(diagnostic, text) : text);
    }

    /** A line for each error. */
    String errors() {
        return String.join("\n", errors);
    }

    /** The form in which the Android Gradle Plugin's own tools report to Studio. It counts from 0. */
    private static String asBuildIssue(Map<?, ?> diagnostic, String text) {
        Map<String, Object> source = new LinkedHashMap<>();
        if (diagnostic.get("file") != null) {
            Map<String, Integer> position = new LinkedHashMap<>();
            position.put("startLine", ((Number) diagnostic.get("line")).intValue() - 1);
            position.put("startColumn", ((Number) diagnostic.get("column")).intValue() - 1);
            source.put("file", diagnostic.get("file"));
            source.put("position", position);
        }
        Map<String, Object> issue = new LinkedHashMap<>();
        issue.put("kind", diagnostic.get("severity"));
        issue.put("text", diagnostic.get("message"));
        issue.put("sources", Collections.singletonList(source));
        issue.put("original", text);
        issue.put("tool", "rsc");
        return "AGPBI: " + JsonOutput.toJson(issue);
    }
}
