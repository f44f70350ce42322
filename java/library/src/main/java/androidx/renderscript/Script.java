package androidx.renderscript;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * An instance of a script or an intrinsic. Generated classes call these methods, by slot.
 *
 * <p>A launch sees the globals as they are when it is issued, and may still be running when the call returns.
 */
public class Script extends BaseObj {
    /** What Java last stored in each global that names an allocation. */
    private final Map<Integer, Allocation> bound = new HashMap<>();
    private final Map<Integer, KernelID> kernels = new HashMap<>();
    private final Map<Integer, InvokeID> invokables = new HashMap<>();
    private final Map<Integer, FieldID> fields = new HashMap<>();

    /** Names a kernel of one instance, for a script group. */
    public static final class KernelID extends BaseObj {
        final Script script;
        final int slot;

        private KernelID(Script script, int slot) {
            super(script.rs);
            this.script = script;
            this.slot = slot;
        }
    }

    /** Names an invokable of one instance, for a script group. */
    public static final class InvokeID extends BaseObj {
        final Script script;
        final int slot;

        private InvokeID(Script script, int slot) {
            super(script.rs);
            this.script = script;
            this.slot = slot;
        }
    }

    /** Names a global of one instance, for a script group. */
    public static final class FieldID extends BaseObj {
        final Script script;
        final int slot;

        private FieldID(Script script, int slot) {
            super(script.rs);
            this.script = script;
            this.slot = slot;
        }
    }

    /** Of no use, and here because Android has it. */
    public static class Builder {
        Builder() {}
    }

    /** An allocation of structs: the base of the generated {@code ScriptField_} classes. */
    public static class FieldBase {
        /** The struct, which the subclass sets first. */
        protected Element mElement;
        /** The cells. */
        protected Allocation mAllocation;

        /** Makes one with no allocation yet. */
        protected FieldBase() {}

        /** Makes the allocation. */
        protected void init(RenderScript rs, int dimx) {
            init(rs, dimx, 0);
        }

        /** Makes the allocation, with usages besides {@code USAGE_SCRIPT}. */
        protected void init(RenderScript rs, int dimx, int usages) {
            mAllocation = Allocation.createSized(rs, mElement, dimx, Allocation.USAGE_SCRIPT | usages);
        }

        /** Returns the struct. */
        public Element getElement() {
            return mElement;
        }

        /** Returns the allocation's type. */
        public Type getType() {
            return mAllocation.getType();
        }

        /** Returns the allocation. */
        public Allocation getAllocation() {
            return mAllocation;
        }

        /** Does nothing, as on Android. */
        public void updateAllocation() {}
    }

    /** Limits a launch to a box of cells. An axis that is not set is covered whole, and an end past it is clipped. */
    public static final class LaunchOptions {
        private final int[] bounds = new int[6];

        /** Runs the columns from {@code xstartArg} up to, but without, {@code xendArg}. */
        public LaunchOptions setX(int xstartArg, int xendArg) {
            return set(0, xstartArg, xendArg);
        }

        /** The same for rows. */
        public LaunchOptions setY(int ystartArg, int yendArg) {
            return set(1, ystartArg, yendArg);
        }

        /** The same for slices. */
        public LaunchOptions setZ(int zstartArg, int zendArg) {
            return set(2, zstartArg, zendArg);
        }

        /** Returns the first column. */
        public int getXStart() {
            return bounds[0];
        }

        /** Returns the column after the last, or 0 if it is not set. */
        public int getXEnd() {
            return bounds[1];
        }

        /** Returns the first row. */
        public int getYStart() {
            return bounds[2];
        }

        /** Returns the row after the last, or 0 if it is not set. */
        public int getYEnd() {
            return bounds[3];
        }

        /** Returns the first slice. */
        public int getZStart() {
            return bounds[4];
        }

        /** Returns the slice after the last, or 0 if it is not set. */
        public int getZEnd() {
            return bounds[5];
        }

        private LaunchOptions set(int axis, int start, int end) {
            if (start < 0 || end <= start) {
                throw new RSIllegalArgumentException("There are no cells from " + start + " up to " + end);
            }
            bounds[2 * axis] = start;
            bounds[2 * axis + 1] = end;
            return this;
        }
    }

    Script(RenderScript rs) {
        super(rs);
    }

    /** Returns the one name of a kernel. Its signature is known, so the other arguments are ignored. */
    protected KernelID createKernelID(int slot, int sig, Element ein, Element eout) {
        return rs.call(() -> kernels.computeIfAbsent(slot, key -> new KernelID(this, slot)));
    }

    /** Returns the one name of an invokable. */
    protected InvokeID createInvokeID(int slot) {
        return rs.call(() -> invokables.computeIfAbsent(slot, key -> new InvokeID(this, slot)));
    }

    /** Returns the one name of a global. */
    protected FieldID createFieldID(int slot, Element e) {
        return rs.call(() -> fields.computeIfAbsent(slot, key -> new FieldID(this, slot)));
    }

    /** Runs an invokable that has no parameters, to its end. */
    protected void invoke(int slot) {
        rs.run(() -> Native.invoke(handleFor(rs), slot, null, null, null));
    }

    /** Runs an invokable, whose arguments are laid out as a struct, to its end. */
    protected void invoke(int slot, FieldPacker v) {
        rs.run(() -> Native.invoke(handleFor(rs), slot, bytes(v), offsets(v), objects(v)));
    }

    /** Launches a kernel. The input, the output or the user data is null if the kernel has none. */
    protected void forEach(int slot, Allocation ain, Allocation aout, FieldPacker v) {
        forEach(slot, ain, aout, v, null);
    }

    /** The same, over some cells. */
    protected void forEach(int slot, Allocation ain, Allocation aout, FieldPacker v, LaunchOptions sc) {
        forEach(slot, ain == null ? null : new Allocation[] {ain}, aout, v, sc);
    }

    /** Launches a kernel of several inputs. */
    protected void forEach(int slot, Allocation[] ains, Allocation aout, FieldPacker v) {
        forEach(slot, ains, aout, v, null);
    }

    /** The same, over some cells. */
    protected void forEach(int slot, Allocation[] ains, Allocation aout, FieldPacker v, LaunchOptions sc) {
        rs.run(() -> launch(slot, ains, aout, v, sc == null ? null : sc.bounds));
    }

    /** Issues a reduction. The next use of {@code aout}, which has the size of the result, waits for it. */
    protected void reduce(int slot, Allocation[] ains, Allocation aout, LaunchOptions sc) {
        int[] bounds = sc == null ? null : sc.bounds;
        synchronized (rs.lock) {
            aout.handleFor(rs);
            aout.expect(rs.own(() -> Native.reduce(handleFor(rs), slot, handles(ains, rs), bounds)));
        }
    }

    /** Points a global at the first cell of an allocation of any element, or at nothing. */
    public void bindAllocation(Allocation va, int slot) {
        setVar(slot, va);
    }

    /** Sets a global that is a handle. Null clears it. */
    public void setVar(int index, BaseObj o) {
        rs.run(() -> {
            store(index, handleOrNull(o, rs));
            bound.put(index, o instanceof Allocation ? (Allocation) o : null);
        });
    }

    /** Sets a global that is an integer of any size, which keeps the low bits. */
    public void setVar(int index, long v) {
        rs.run(() -> Native.setBits(handleFor(rs), index, v));
    }

    /** The same. */
    public void setVar(int index, int v) {
        setVar(index, (long) v);
    }

    /** Sets a {@code bool}. */
    public void setVar(int index, boolean v) {
        setVar(index, v ? 1 : 0);
    }

    /** Sets a {@code float}. */
    public void setVar(int index, float v) {
        setVar(index, Float.floatToRawIntBits(v));
    }

    /** Sets a {@code double}. */
    public void setVar(int index, double v) {
        setVar(index, Double.doubleToRawLongBits(v));
    }

    /** Sets a global of any type. Bytes that the packer lacks are zeros. */
    public void setVar(int index, FieldPacker v) {
        rs.run(() -> Native.setValue(handleFor(rs), index, v.getData(), offsets(v), objects(v)));
    }

    /** The same. The global's type is known, so the other arguments are ignored. */
    public void setVar(int index, FieldPacker v, Element e, int[] dims) {
        setVar(index, v);
    }

    /** Fills a packer from a global, as the script has left it. */
    public void getVarV(int index, FieldPacker v) {
        byte[] value = Arrays.copyOf(value(index), v.getData().length);
        System.arraycopy(value, 0, v.getData(), 0, value.length);
    }

    /** Returns a {@code long} as the script has left it. */
    public long getVarJ(int index) {
        return new FieldPacker(Arrays.copyOf(value(index), Long.BYTES)).subI64();
    }

    /** Returns an {@code int} as the script has left it. */
    public int getVarI(int index) {
        return (int) getVarJ(index);
    }

    /** Returns a {@code bool} as the script has left it. */
    public boolean getVarB(int index) {
        return getVarI(index) != 0;
    }

    /** Returns a {@code float} as the script has left it. */
    public float getVarF(int index) {
        return Float.intBitsToFloat(getVarI(index));
    }

    /** Returns a {@code double} as the script has left it. */
    public double getVarD(int index) {
        return Double.longBitsToDouble(getVarJ(index));
    }

    /** Sets the zone of {@code rsLocaltime}, by a name such as {@code Europe/Oslo}, for all the context's scripts. */
    public void setTimeZone(String timeZone) {
        rs.run(() -> Native.setTimeZone(rs.device.handle, timeZone));
    }

    /** Issues a launch. The caller holds the context's lock. */
    void launch(int slot, Allocation[] inputs, Allocation output, FieldPacker userData, int[] bounds) {
        Native.launch(handleFor(rs), slot, handles(inputs, rs), handleOrNull(output, rs), bounds,
                bytes(userData), offsets(userData), objects(userData));
    }

    /** Makes a global name an object. The caller holds the context's lock. */
    void store(int slot, Handle object) {
        Native.setObject(handleFor(rs), slot, object);
    }

    /** Follows an allocation that has taken other cells. */
    void rebind(Allocation allocation) {
        bound.forEach((slot, held) -> {
            if (held == allocation) {
                store(slot, allocation.handle);
            }
        });
    }

    /** What a global holds now, in a form that a script group can set another to. */
    Object snapshot(int slot) {
        Allocation allocation = bound.get(slot);
        return allocation != null ? allocation : new FieldPacker(value(slot));
    }

    @Override
    void release() {
        bound.clear();
        super.release();
    }

    /** Takes the native side, at the end of construction. */
    final void adopt(Handle instance) {
        synchronized (rs.lock) {
            handle = instance;
            rs.scripts.add(this);
        }
    }

    private byte[] value(int slot) {
        return rs.call(() -> Native.getValue(handleFor(rs), slot));
    }

    private static byte[] bytes(FieldPacker packer) {
        return packer == null ? null : packer.getData();
    }

    private static int[] offsets(FieldPacker packer) {
        return packer == null ? null : packer.objectOffsets(Integer.MAX_VALUE);
    }

    private Handle[] objects(FieldPacker packer) {
        return packer == null ? null : packer.objectHandles(Integer.MAX_VALUE, rs);
    }
}
