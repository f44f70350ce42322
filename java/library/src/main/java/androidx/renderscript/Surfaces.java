package androidx.renderscript;

import android.view.Surface;
import java.util.function.Function;

/** An allocation's connection to a producer or a consumer of frames. The context's lock guards it. */
final class Surfaces {
    /** Android's limit on the allocations that take turns at one surface. */
    static final int MOST_SHARERS = 16;

    volatile long timeStamp = -1;

    private final Allocation allocation;
    private volatile FrameSource source;
    private FrameSink sink;

    Surfaces(Allocation allocation) {
        this.allocation = allocation;
    }

    Surface input() {
        require(Allocation.USAGE_IO_INPUT, RSInvalidStateException::new);
        return source().surface();
    }

    void shareInputOf(Surfaces other) {
        synchronized (allocation.rs.lock) {
            source = other.source().share();
            allocation.rs.connected.add(this);
        }
    }

    void listen(Allocation.OnBufferAvailableListener listener) {
        if (listener != null && (allocation.getUsage() & Allocation.USAGE_IO_INPUT) != 0) {
            source().listen(() -> {
                // A notice may be on its way when the allocation is destroyed.
                if (source != null) {
                    listener.onBufferAvailable(allocation);
                }
            });
        } else {
            synchronized (allocation.rs.lock) {
                if (source != null) {
                    source.listen(null);
                }
            }
        }
    }

    void receive() {
        require(Allocation.USAGE_IO_INPUT, RSIllegalArgumentException::new);
        synchronized (allocation.rs.lock) {
            timeStamp = source().receive(allocation, timeStamp);
        }
    }

    void setOutput(Surface surface) {
        require(Allocation.USAGE_IO_OUTPUT, RSInvalidStateException::new);
        synchronized (allocation.rs.lock) {
            allocation.validate(allocation.rs);
            if (sink == null || sink.surface != surface) {
                disconnect();
                sink = surface == null ? null : new FrameSink(surface, allocation.getType());
                allocation.rs.connected.add(this);
            }
        }
    }

    void send() {
        require(Allocation.USAGE_IO_OUTPUT, RSIllegalArgumentException::new);
        synchronized (allocation.rs.lock) {
            allocation.validate(allocation.rs);
            if (sink == null) {
                Native.warn("a frame was dropped, because its allocation has no surface");
            } else {
                sink.send(allocation);
            }
        }
    }

    void disconnect() {
        if (source != null) {
            source.close();
            source = null;
        }
        if (sink != null) {
            sink.closeWriter();
            sink = null;
        }
    }

    private FrameSource source() {
        synchronized (allocation.rs.lock) {
            allocation.validate(allocation.rs);
            if (source == null) {
                source = new FrameSource(allocation.getType());
                allocation.rs.connected.add(this);
            }
            return source;
        }
    }

    /** Android's exception for the same mistake differs from call to call. */
    private void require(int usage, Function<String, RSRuntimeException> exception) {
        if ((allocation.getUsage() & usage) == 0) {
            String name = usage == Allocation.USAGE_IO_INPUT ? "USAGE_IO_INPUT" : "USAGE_IO_OUTPUT";
            throw exception.apply("The allocation was not made with " + name);
        }
    }
}
