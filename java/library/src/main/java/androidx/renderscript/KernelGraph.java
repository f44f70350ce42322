package androidx.renderscript;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What {@link ScriptGroup.Builder} is told. As on Android, its nodes are scripts, whose kernels run together. */
final class KernelGraph {
    private final Set<Script.KernelID> kernels = new LinkedHashSet<>();
    private final List<Connection> connections = new ArrayList<>();

    private static final class Connection {
        Type type;
        Script.KernelID from;
        /** A kernel or a global of {@link #script}. */
        BaseObj to;
        Script script;
    }

    void add(Script.KernelID kernel) {
        require(connections.isEmpty(), "A kernel cannot be added after a connection");
        kernels.add(kernel);
    }

    void connect(Type type, Script.KernelID from, Script.KernelID to) {
        require(kernels.contains(to), "The kernel that a connection leads to is not in the group");
        connect(type, from, to, to.script);
    }

    void connect(Type type, Script.KernelID from, Script.FieldID to) {
        require(scripts().contains(to.script), "The script that a connection leads to is not in the group");
        connect(type, from, to, to.script);
    }

    private void connect(Type type, Script.KernelID from, BaseObj to, Script script) {
        require(kernels.contains(from), "The kernel that a connection comes from is not in the group");
        require(!reach(script, false).contains(from.script), "The connection would make a loop");
        Connection connection = new Connection();
        connection.type = type;
        connection.from = from;
        connection.to = to;
        connection.script = script;
        connections.add(connection);
    }

    /** The kernels as closures, each after those that feed it. Fills the two maps with the ends that are left open. */
    List<ScriptGroup.Closure> closures(
            Map<Script.KernelID, ScriptGroup.Input> inputs, Map<Script.KernelID, ScriptGroup.Input> outputs) {
        require(!kernels.isEmpty(), "The group has no kernel");
        require(reach(kernels.iterator().next().script, true).equals(scripts()), "The group is not all connected");
        // A script reaches more than any that it feeds.
        List<Script.KernelID> ordered = new ArrayList<>(kernels);
        ordered.sort((a, b) -> reach(b.script, false).size() - reach(a.script, false).size());
        Map<Script.KernelID, ScriptGroup.Closure> closures = new LinkedHashMap<>();
        for (Script.KernelID kernel : ordered) {
            ScriptGroup.Closure closure = new ScriptGroup.Closure(kernel.script, kernel.slot, true);
            closures.put(kernel, closure);
            for (Connection connection : connections) {
                if (connection.from == kernel) {
                    closure.returnType = connection.type;
                } else if (connection.to == kernel) {
                    closure.arguments.add(closures.get(connection.from).result);
                } else if (connection.script == kernel.script && connection.to instanceof Script.FieldID) {
                    Script.FieldID field = (Script.FieldID) connection.to;
                    closure.bindings.add(new ScriptGroup.Binding(field, closures.get(connection.from).result));
                }
            }
            if (closure.arguments.isEmpty()) {
                closure.arguments.add(inputs.computeIfAbsent(kernel, key -> new ScriptGroup.Input()));
            }
            if (closure.returnType == null) {
                closure.output = outputs.computeIfAbsent(kernel, key -> new ScriptGroup.Input());
            }
        }
        return new ArrayList<>(closures.values());
    }

    private Set<Script> scripts() {
        Set<Script> scripts = new HashSet<>();
        kernels.forEach(kernel -> scripts.add(kernel.script));
        return scripts;
    }

    /** A script and those that connections lead to from it, forwards or both ways. */
    private Set<Script> reach(Script start, boolean bothWays) {
        Set<Script> reached = new HashSet<>(Collections.singleton(start));
        for (boolean grew = true; grew; ) {
            grew = false;
            for (Connection connection : connections) {
                grew |= reached.contains(connection.from.script) && reached.add(connection.script);
                grew |= bothWays && reached.contains(connection.script) && reached.add(connection.from.script);
            }
        }
        return reached;
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new RSInvalidStateException(otherwise);
        }
    }
}
