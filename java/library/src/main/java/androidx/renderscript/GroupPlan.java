package androidx.renderscript;

import androidx.renderscript.ScriptGroup.Binding;
import androidx.renderscript.ScriptGroup.Closure;
import androidx.renderscript.ScriptGroup.Future;
import androidx.renderscript.ScriptGroup.Input;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The steps of a script group, under its context's lock.
 *
 * <p>Consecutive kernels whose results go nowhere else become one step, a chain, which the runtime may fuse. Every
 * other closure is issued as an app would issue it.
 */
final class GroupPlan {
    private final RenderScript rs;
    private final List<Closure> closures;
    private final List<Future> outputs;
    private final List<Runnable> steps = new ArrayList<>();
    private final List<Handle> chains = new ArrayList<>();
    /** The outputs that reach memory. */
    private final Map<Closure, Allocation> results = new HashMap<>();

    GroupPlan(RenderScript rs, List<Closure> closures, List<Future> outputs) {
        this.rs = rs;
        this.closures = new ArrayList<>(closures);
        this.outputs = new ArrayList<>(outputs);
        for (int start = 0; start < closures.size(); ) {
            int end = start;
            while (end < closures.size() && isChainable(closures.get(end))) {
                end++;
            }
            while (end > start + 1 && !isSelfContained(closures.subList(start, end))) {
                end--;
            }
            end = Math.max(end, start + 1);
            addStep(new ArrayList<>(closures.subList(start, end)));
            start = end;
        }
    }

    void run() {
        steps.forEach(Runnable::run);
    }

    /** Frees what the app has never seen. */
    void release() {
        chains.forEach(Handle::release);
        results.forEach((closure, allocation) -> {
            if (outputs.stream().noneMatch(output -> output.value == allocation)) {
                allocation.release();
            }
        });
    }

    private boolean isChainable(Closure closure) {
        return closure.isKernel && closure.script instanceof ScriptC
                && closure.bindings.isEmpty() && closure.globals.isEmpty()
                && Native.isChainable(closure.script.handleFor(rs), closure.slot, closure.arguments.size());
    }

    /** Whether each result but the last feeds a later kernel of the chain, and nothing else. */
    private boolean isSelfContained(List<Closure> chain) {
        for (Closure link : chain.subList(0, chain.size() - 1)) {
            boolean feedsChain = chain.stream().anyMatch(other -> uses(other, link.result));
            boolean leaves = closures.stream().anyMatch(other -> !chain.contains(other) && uses(other, link.result));
            if (!feedsChain || leaves || outputs.contains(link.result)) {
                return false;
            }
        }
        return true;
    }

    private static boolean uses(Closure closure, Future future) {
        return closure.arguments.contains(future)
                || closure.bindings.stream().anyMatch(binding -> binding.getValue() == future);
    }

    private void addStep(List<Closure> chain) {
        Closure last = chain.get(chain.size() - 1);
        if (last.returnType != null) {
            results.put(last, Allocation.ofType(rs, last.returnType, Allocation.USAGE_SCRIPT));
        }
        if (chain.size() == 1) {
            steps.add(() -> issue(last));
            return;
        }
        List<Object> inputs = new ArrayList<>();
        List<Integer> feeds = new ArrayList<>();
        for (Closure link : chain) {
            for (Object argument : link.arguments) {
                int earlier = argument instanceof Future ? chain.indexOf(((Future) argument).closure) : -1;
                feeds.add(earlier);
                if (earlier < 0) {
                    inputs.add(argument);
                }
            }
        }
        Object[] scripts = chain.stream().map(link -> link.script.handleFor(rs)).toArray();
        int[] slots = chain.stream().mapToInt(link -> link.slot).toArray();
        Handle made = rs.own(() -> Native.createChain(scripts, slots, feeds.stream().mapToInt(i -> i).toArray()));
        chains.add(made);
        steps.add(() -> Native.runChain(
                made, BaseObj.handles(allocations(inputs), rs), BaseObj.handleOrNull(output(last), rs)));
    }

    private void issue(Closure closure) {
        Script script = closure.script;
        for (Binding binding : closure.bindings) {
            Arguments.set(binding.getField(), resolve(binding.getValue()));
        }
        if (closure.isKernel) {
            script.launch(closure.slot, allocations(closure.arguments), output(closure), null, null);
        } else {
            script.invoke(closure.slot, Arguments.pack(closure.arguments.stream().map(GroupPlan::resolve).toArray()));
        }
        closure.globals.forEach((field, future) -> future.value = global(closure, field));
    }

    /** As on Android, a global that the closure binds stands for the value that it was bound to. */
    private static Object global(Closure closure, Script.FieldID field) {
        List<Binding> latestFirst = new ArrayList<>(closure.bindings);
        Collections.reverse(latestFirst);
        for (Binding binding : latestFirst) {
            if (binding.getField() == field) {
                return resolve(binding.getValue());
            }
        }
        return field.script.snapshot(field.slot);
    }

    private Allocation output(Closure closure) {
        Allocation output = closure.output == null ? results.get(closure) : (Allocation) closure.output.value;
        closure.result.value = output;
        return output;
    }

    /** Null if there are none. An open input that was never set is that of a kernel which takes none. */
    private static Allocation[] allocations(List<Object> arguments) {
        Object[] values = arguments.stream().map(GroupPlan::resolve).filter(Objects::nonNull).toArray();
        Allocation[] allocations = new Allocation[values.length];
        for (int i = 0; i < values.length; i++) {
            if (!(values[i] instanceof Allocation)) {
                throw new RSIllegalArgumentException("A kernel's input must be an allocation, not " + values[i]);
            }
            allocations[i] = (Allocation) values[i];
        }
        return values.length == 0 ? null : allocations;
    }

    private static Object resolve(Object value) {
        if (value instanceof Input) {
            return ((Input) value).value;
        }
        return value instanceof Future ? ((Future) value).value : value;
    }
}
