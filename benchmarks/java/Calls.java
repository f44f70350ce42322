package rsc.benchmark;

import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RenderScript;

/** Times calls from Java. {@code java/jni/examples/calls.rs} makes the same ones from Rust. */
public final class Calls {
    private static final int ROUNDS = 200;
    private static final int COPIED_CELLS = 1 << 20;

    private Calls() {}

    public static void main(String[] arguments) {
        RenderScript rs = RenderScript.create(null);
        ScriptC_calls script = new ScriptC_calls(rs);
        Allocation small = Allocation.createSized(rs, Element.I32(rs), 64);
        time("launch", 500, rs, () -> script.forEach_advance(small, small));

        Allocation large = Allocation.createSized(rs, Element.I32(rs), COPIED_CELLS);
        int[] cells = new int[COPIED_CELLS];
        java.util.Arrays.fill(cells, 1);
        time("write 4 MiB", 1, rs, () -> large.copyFrom(cells));
        time("read 4 MiB", 1, rs, () -> large.copyTo(cells));

        time("frame", 5, rs, () -> frame(RenderScript.create(null), cells));
        time("frame, own context", 5, rs,
                () -> frame(RenderScript.createMultiContext(null, RenderScript.ContextType.NORMAL, 0, 24), cells));
    }

    /** What an app does that keeps nothing from one frame to the next. */
    private static void frame(RenderScript rs, int[] cells) {
        ScriptC_calls script = new ScriptC_calls(rs);
        Allocation data = Allocation.createSized(rs, Element.I32(rs), 64);
        data.copyFrom(cells);
        script.forEach_advance(data, data);
        data.copyTo(cells);
        data.destroy();
        script.destroy();
        rs.destroy();
    }

    /** Prints the time of a call in the quickest round, which other processes disturbed least. */
    private static void time(String name, int callsInRound, RenderScript rs, Runnable call) {
        long best = Long.MAX_VALUE;
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            for (int i = 0; i < callsInRound; i++) {
                call.run();
            }
            rs.finish();
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.printf("Java  %-20s %9.2f us%n", name, best / 1e3 / callsInRound);
    }
}
