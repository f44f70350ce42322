package androidx.renderscript;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Kernels and invokables that are connected once and run many times.
 *
 * <p>A chain of kernels whose results only feed one another can run as one kernel, and those results then never reach
 * memory.
 */
public final class ScriptGroup extends BaseObj {
    private final GroupPlan plan;
    private final List<Input> inputs;
    private final List<Future> outputs;
    /** For a group of the first {@link Builder}: the ends of kernels that no connection takes. */
    private final Map<Script.KernelID, Input> openInputs = new HashMap<>();
    private final Map<Script.KernelID, Input> openOutputs = new HashMap<>();

    /** Stands for an argument of {@link #execute(Object...)}. */
    public static final class Input {
        Object value;

        Input() {}
    }

    /** Stands for what a closure returns, or leaves in a global. */
    public static final class Future {
        final Closure closure;
        /** Null for the kernel's output. */
        final Script.FieldID field;
        Object value;

        Future(Closure closure, Script.FieldID field) {
            this.closure = closure;
            this.field = field;
        }
    }

    /** Sets a global before a closure runs. */
    public static final class Binding {
        private final Script.FieldID field;
        private final Object value;

        /** The value is a number, a vector, a matrix, an object, an {@link Input} or a {@link Future}. */
        public Binding(Script.FieldID field, Object value) {
            this.field = field;
            this.value = value;
        }

        /** Returns the global. */
        public Script.FieldID getField() {
            return field;
        }

        /** Returns what it is set to. */
        public Object getValue() {
            return value;
        }
    }

    /** A kernel or an invokable, with its arguments and bindings. */
    public static final class Closure extends BaseObj {
        final Script script;
        final int slot;
        final boolean isKernel;
        final List<Object> arguments = new ArrayList<>();
        final List<Binding> bindings = new ArrayList<>();
        final Future result = new Future(this, null);
        final Map<Script.FieldID, Future> globals = new HashMap<>();
        /** The type of the output that the group makes, or null if {@link #output} gives it. */
        Type returnType;
        Input output;

        Closure(Script script, int slot, boolean isKernel) {
            super(script.rs);
            this.script = script;
            this.slot = slot;
            this.isKernel = isKernel;
        }

        /** Stands for the kernel's output, which is the same allocation in each run. */
        public Future getReturn() {
            return result;
        }

        /** Stands for a global after the closure has run. */
        public Future getGlobal(Script.FieldID field) {
            return globals.computeIfAbsent(field, key -> new Future(this, field));
        }
    }

    /** Builds a group from closures, which run in the order in which they are added. */
    public static final class Builder2 {
        private final RenderScript rs;
        private final List<Closure> closures = new ArrayList<>();
        private final List<Input> inputs = new ArrayList<>();

        /** Starts a group with no closures. */
        public Builder2(RenderScript rs) {
            this.rs = rs;
        }

        /** Adds the next argument of {@link ScriptGroup#execute(Object...)}. */
        public Input addInput() {
            Input input = new Input();
            inputs.add(input);
            return input;
        }

        /** Adds a launch. Its inputs come before any {@link Binding}; if they do not, it returns null. */
        public Closure addKernel(Script.KernelID k, Type returnType, Object... argsAndBindings) {
            returnType.validate(rs);
            Closure closure = new Closure(k.script, k.slot, true);
            closure.returnType = returnType;
            return add(closure, argsAndBindings);
        }

        /** Adds a call. Its arguments come before any {@link Binding}; if they do not, it returns null. */
        public Closure addInvoke(Script.InvokeID invoke, Object... argsAndBindings) {
            return add(new Closure(invoke.script, invoke.slot, false), argsAndBindings);
        }

        /** Makes the group. Its name has 1 to 100 letters, digits, hyphens and underscores. */
        public ScriptGroup create(String name, Future... outputs) {
            if (name == null || !name.matches("[\\w-]{1,100}")) {
                throw new RSIllegalArgumentException("A script group cannot be named " + name);
            }
            return new ScriptGroup(rs, closures, inputs, Arrays.asList(outputs));
        }

        private Closure add(Closure closure, Object[] argsAndBindings) {
            closure.script.validate(rs);
            for (Object item : argsAndBindings) {
                if (item instanceof Binding) {
                    closure.bindings.add((Binding) item);
                } else if (closure.bindings.isEmpty()) {
                    closure.arguments.add(item);
                } else {
                    return null;
                }
            }
            closures.add(closure);
            return closure;
        }
    }

    /** Builds a group from kernels of one input and the connections between them. {@link Builder2} can do more. */
    public static final class Builder {
        private final RenderScript rs;
        private final KernelGraph graph = new KernelGraph();

        /** Starts a group with no kernels. */
        public Builder(RenderScript rs) {
            this.rs = rs;
        }

        /** Adds a kernel. All kernels come before the first connection. */
        public Builder addKernel(Script.KernelID k) {
            k.script.validate(rs);
            graph.add(k);
            return this;
        }

        /** Makes a kernel's output, of this type, another's input. */
        public Builder addConnection(Type t, Script.KernelID from, Script.KernelID to) {
            graph.connect(t, from, to);
            return this;
        }

        /** Makes a kernel's output, of this type, a global of another script in the group. */
        public Builder addConnection(Type t, Script.KernelID from, Script.FieldID to) {
            graph.connect(t, from, to);
            return this;
        }

        /** Makes the group, whose scripts must all be connected. */
        public ScriptGroup create() {
            Map<Script.KernelID, Input> inputs = new HashMap<>();
            Map<Script.KernelID, Input> outputs = new HashMap<>();
            List<Closure> closures = graph.closures(inputs, outputs);
            ScriptGroup group = new ScriptGroup(rs, closures, new ArrayList<>(), new ArrayList<>());
            group.openInputs.putAll(inputs);
            group.openOutputs.putAll(outputs);
            return group;
        }
    }

    private ScriptGroup(RenderScript rs, List<Closure> closures, List<Input> inputs, List<Future> outputs) {
        super(rs);
        this.inputs = new ArrayList<>(inputs);
        this.outputs = new ArrayList<>(outputs);
        plan = rs.call(() -> new GroupPlan(rs, closures, outputs));
    }

    /**
     * Runs a group of {@link Builder2}, and returns the values of its outputs. As on Android, it logs the cause and
     * returns null if an input is missing or is itself a stand-in.
     */
    public Object[] execute(Object... inputs) {
        synchronized (rs.lock) {
            validate(rs);
            for (int i = 0; i < this.inputs.size(); i++) {
                if (i >= inputs.length || inputs[i] instanceof Future || inputs[i] instanceof Input) {
                    Native.warn("a script group did not run, because it was given no value for input " + i);
                    return null;
                }
                this.inputs.get(i).value = inputs[i];
            }
            rs.run(plan::run);
            return outputs.stream().map(future -> future.value).toArray();
        }
    }

    /** Runs a group of {@link Builder}. */
    public void execute() {
        execute(new Object[0]);
    }

    /** Sets the input of a kernel that no connection feeds. */
    public void setInput(Script.KernelID s, Allocation a) {
        setOpenEnd(openInputs.get(s), a, "input");
    }

    /** Sets the output of a kernel that feeds no connection. */
    public void setOutput(Script.KernelID s, Allocation a) {
        setOpenEnd(openOutputs.get(s), a, "output");
    }

    private void setOpenEnd(Input end, Allocation allocation, String role) {
        if (end == null) {
            throw new RSIllegalArgumentException("The group has no such kernel with an open " + role);
        }
        rs.run(() -> end.value = allocation);
    }

    @Override
    void release() {
        plan.release();
    }
}
