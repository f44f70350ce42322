package androidx.renderscript;

import java.util.Arrays;

/** How {@code rsSample} reads an allocation between its cells and past its edges. */
public class Sampler extends BaseObj {
    private final Value minification;
    private final Value magnification;
    private final Value wrapS;
    private final Value wrapT;
    private final float anisotropy;

    /** A filter or a way to wrap. */
    public enum Value {
        NEAREST(0), LINEAR(1), LINEAR_MIP_LINEAR(2), LINEAR_MIP_NEAREST(5), WRAP(3), CLAMP(4), MIRRORED_REPEAT(6);

        final int code;

        Value(int code) {
            this.code = code;
        }
    }

    /** Describes a sampler. At first it takes the nearest cell, and repeats the image. */
    public static class Builder {
        private final RenderScript rs;
        private Value minification = Value.NEAREST;
        private Value magnification = Value.NEAREST;
        private Value wrapS = Value.WRAP;
        private Value wrapT = Value.WRAP;
        private float anisotropy = 1;

        /** Starts a sampler. */
        public Builder(RenderScript rs) {
            this.rs = rs;
        }

        /** Sets the filter for a level of detail above 0. */
        public void setMinification(Value v) {
            minification = oneOf(v, Value.NEAREST, Value.LINEAR, Value.LINEAR_MIP_LINEAR, Value.LINEAR_MIP_NEAREST);
        }

        /** Sets the filter for the other levels of detail: {@code NEAREST} or {@code LINEAR}. */
        public void setMagnification(Value v) {
            magnification = oneOf(v, Value.NEAREST, Value.LINEAR);
        }

        /** Sets what lies past the left and right edges. */
        public void setWrapS(Value v) {
            wrapS = oneOf(v, Value.WRAP, Value.CLAMP, Value.MIRRORED_REPEAT);
        }

        /** Sets what lies past the top and bottom edges. */
        public void setWrapT(Value v) {
            wrapT = oneOf(v, Value.WRAP, Value.CLAMP, Value.MIRRORED_REPEAT);
        }

        /** Sets what {@code rsSamplerGetAnisotropy} returns. Sampling ignores it. */
        public void setAnisotropy(float v) {
            if (!(v >= 0)) {
                throw new IllegalArgumentException("The anisotropy cannot be " + v);
            }
            anisotropy = v;
        }

        /** Makes the sampler. */
        public Sampler create() {
            return new Sampler(this);
        }

        private static Value oneOf(Value value, Value... allowed) {
            if (!Arrays.asList(allowed).contains(value)) {
                throw new IllegalArgumentException(value + " is not one of " + Arrays.toString(allowed));
            }
            return value;
        }
    }

    private Sampler(Builder builder) {
        super(builder.rs);
        minification = builder.minification;
        magnification = builder.magnification;
        wrapS = builder.wrapS;
        wrapT = builder.wrapT;
        anisotropy = builder.anisotropy;
    }

    /** Returns what {@link Builder#setMinification} set. */
    public Value getMinification() {
        return minification;
    }

    /** Returns what {@link Builder#setMagnification} set. */
    public Value getMagnification() {
        return magnification;
    }

    /** Returns what {@link Builder#setWrapS} set. */
    public Value getWrapS() {
        return wrapS;
    }

    /** Returns what {@link Builder#setWrapT} set. */
    public Value getWrapT() {
        return wrapT;
    }

    /** Returns what {@link Builder#setAnisotropy} set. */
    public float getAnisotropy() {
        return anisotropy;
    }

    /** Returns the sampler that takes the nearest cell and clamps at the edges. */
    public static Sampler CLAMP_NEAREST(RenderScript rs) {
        return predefined(rs, Value.NEAREST, Value.CLAMP);
    }

    /** Returns the sampler that blends cells and clamps at the edges. */
    public static Sampler CLAMP_LINEAR(RenderScript rs) {
        return predefined(rs, Value.LINEAR, Value.CLAMP);
    }

    /** Returns the sampler that blends cells and mip levels and clamps at the edges. */
    public static Sampler CLAMP_LINEAR_MIP_LINEAR(RenderScript rs) {
        return predefined(rs, Value.LINEAR_MIP_LINEAR, Value.CLAMP);
    }

    /** Returns the sampler that takes the nearest cell and repeats the image. */
    public static Sampler WRAP_NEAREST(RenderScript rs) {
        return predefined(rs, Value.NEAREST, Value.WRAP);
    }

    /** Returns the sampler that blends cells and repeats the image. */
    public static Sampler WRAP_LINEAR(RenderScript rs) {
        return predefined(rs, Value.LINEAR, Value.WRAP);
    }

    /** Returns the sampler that blends cells and mip levels and repeats the image. */
    public static Sampler WRAP_LINEAR_MIP_LINEAR(RenderScript rs) {
        return predefined(rs, Value.LINEAR_MIP_LINEAR, Value.WRAP);
    }

    /** Returns the sampler that takes the nearest cell and mirrors the image. */
    public static Sampler MIRRORED_REPEAT_NEAREST(RenderScript rs) {
        return predefined(rs, Value.NEAREST, Value.MIRRORED_REPEAT);
    }

    /** Returns the sampler that blends cells and mirrors the image. */
    public static Sampler MIRRORED_REPEAT_LINEAR(RenderScript rs) {
        return predefined(rs, Value.LINEAR, Value.MIRRORED_REPEAT);
    }

    /** Returns the sampler that blends cells and mip levels and mirrors the image. */
    public static Sampler MIRRORED_REPEAT_LINEAR_MIP_LINEAR(RenderScript rs) {
        return predefined(rs, Value.LINEAR_MIP_LINEAR, Value.MIRRORED_REPEAT);
    }

    private static Sampler predefined(RenderScript rs, Value filter, Value wrap) {
        return rs.predefined(wrap + "_" + filter, Sampler.class, () -> {
            Builder builder = new Builder(rs);
            builder.setMinification(filter);
            builder.setMagnification(filter == Value.NEAREST ? Value.NEAREST : Value.LINEAR);
            builder.setWrapS(wrap);
            builder.setWrapT(wrap);
            return builder.create();
        });
    }

    @Override
    Handle nativeSide() {
        if (handle == null) {
            handle = rs.own(() ->
                    Native.createSampler(minification.code, magnification.code, wrapS.code, wrapT.code, anisotropy));
        }
        return handle;
    }
}
