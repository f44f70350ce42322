package androidx.renderscript;

import android.content.res.Resources;
import java.util.Map;
import java.util.WeakHashMap;

/** The base of the {@code ScriptC_} classes that {@code rsc java} writes. */
public class ScriptC extends Script {
    /** A program keeps the code that was compiled for it, so it lives as long as its class. Arrays hash by identity. */
    private static final Map<String[], Handle> PROGRAMS = new WeakHashMap<>();

    private final Handle program;

    /**
     * Makes an instance, and runs its {@code init}.
     *
     * @param encodedPackage the script's package in base64, in any number of parts; the same array each time
     */
    protected ScriptC(RenderScript rs, String[] encodedPackage) {
        super(rs);
        program = program(encodedPackage);
        adopt(rs.ownLarge(0, () -> Native.createScript(rs.device.handle, program)));
    }

    /** Always throws. A class from {@code llvm-rs-cc} calls this with LLVM's bitcode, which rsc does not run. */
    protected ScriptC(RenderScript rs, Resources resources, int resourceID) {
        super(rs);
        throw bitcode();
    }

    /** Always throws, for the same reason. */
    protected ScriptC(RenderScript rs, String resName, byte[] bitcode32, byte[] bitcode64) {
        super(rs);
        throw bitcode();
    }

    /** Returns the bytes of a global's initialiser. */
    protected FieldPacker initialValue(int slot) {
        // A class may ask after its script or its context is gone, since on Android the value is Java's own.
        return new FieldPacker(Native.initialValue(program, slot));
    }

    private RSRuntimeException bitcode() {
        return new RSRuntimeException(getClass().getName() + " was written by llvm-rs-cc; write it with `rsc java`");
    }

    private static Handle program(String[] encodedPackage) {
        synchronized (PROGRAMS) {
            Handle program = PROGRAMS.get(encodedPackage);
            if (program == null) {
                StringBuilder whole = new StringBuilder();
                for (String part : encodedPackage) {
                    whole.append(part);
                }
                program = new Handle(Native.loadProgram(whole.toString()), null);
                PROGRAMS.put(encodedPackage, program);
            }
            return program;
        }
    }
}
