package androidx.renderscript;

/** What belongs to a context. An object that is never destroyed is freed some time after it becomes unreachable. */
public class BaseObj {
    final RenderScript rs;
    /** Null until it is needed, and for an object with no native side. The context's lock guards it. */
    Handle handle;

    private volatile boolean destroyed;
    private String name;

    BaseObj(RenderScript rs) {
        rs.validate();
        this.rs = rs;
    }

    /** Names the object, once. */
    public synchronized void setName(String name) {
        if (name == null || name.isEmpty()) {
            throw new RSIllegalArgumentException("A name cannot be null or empty");
        }
        if (this.name != null) {
            throw new RSIllegalArgumentException("The object already has the name " + this.name);
        }
        this.name = name;
    }

    /** Returns its name, or null. */
    public synchronized String getName() {
        return name;
    }

    /**
     * Ends Java's use of the object. Its memory is freed once no script and no work in flight needs it.
     *
     * @throws RSInvalidStateException if it was destroyed before
     */
    public void destroy() {
        synchronized (rs.lock) {
            if (destroyed) {
                throw new RSInvalidStateException("This " + getClass().getSimpleName() + " was already destroyed");
            }
            destroyed = true;
            release();
        }
    }

    void release() {
        if (handle != null) {
            handle.release();
        }
    }

    final boolean isDestroyed() {
        return destroyed;
    }

    /** Throws unless a call on this context may use the object. */
    final void validate(RenderScript user) {
        rs.validate();
        if (destroyed) {
            throw new RSInvalidStateException("This " + getClass().getSimpleName() + " was destroyed");
        }
        if (user != rs) {
            throw new RSIllegalArgumentException("This " + getClass().getSimpleName() + " belongs to another context");
        }
    }

    /** The handle for a call on this context, whose lock the caller holds. */
    final Handle handleFor(RenderScript user) {
        validate(user);
        return nativeSide();
    }

    /** The handle, made or brought up to date if need be. */
    Handle nativeSide() {
        if (handle == null) {
            throw new RSIllegalArgumentException("A script cannot hold a " + getClass().getSimpleName());
        }
        return handle;
    }

    static Handle handleOrNull(BaseObj object, RenderScript user) {
        return object == null ? null : object.handleFor(user);
    }

    static Handle[] handles(BaseObj[] objects, RenderScript user) {
        if (objects == null) {
            return null;
        }
        Handle[] handles = new Handle[objects.length];
        for (int i = 0; i < handles.length; i++) {
            handles[i] = objects[i].handleFor(user);
        }
        return handles;
    }
}
