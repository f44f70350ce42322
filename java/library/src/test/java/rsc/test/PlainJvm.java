package rsc.test;

import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RSRuntimeException;
import androidx.renderscript.RenderScript;
import java.io.File;

/** Runs with none of Android's classes at hand, and leaves a launch in flight. Its argument is a cache folder. */
public final class PlainJvm {
    private PlainJvm() {}

    public static void main(String[] arguments) {
        RenderScript.setupDiskCache(new File(arguments[0]));
        RenderScript rs;
        try {
            rs = RenderScript.create(null);
        } catch (RSRuntimeException e) {
            System.out.println(e.getMessage());
            return;
        }
        Allocation data = Allocation.createSized(rs, Element.I32(rs), 2);
        data.copyFrom(new int[] {1, 2});
        ScriptC_maths script = new ScriptC_maths(rs);
        script.forEach_scale(data, data);
        System.out.println(script.reduce_sum(data).get());
        script.forEach_print(data);
    }
}
