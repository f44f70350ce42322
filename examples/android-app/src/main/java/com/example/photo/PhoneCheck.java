package com.example.photo;

import android.content.Context;
import android.graphics.Bitmap;
import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.RSRuntimeException;
import androidx.renderscript.RenderScript;
import androidx.renderscript.ScriptIntrinsicBlur;
import androidx.renderscript.Type;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Tries each part of rsc that depends on the phone, and prints a line for each. */
final class PhoneCheck {
    /** Odd, so that rows end in padding. */
    private static final int WIDTH = 1001;
    private static final int HEIGHT = 751;
    private static final int CELLS = WIDTH * HEIGHT;

    private final Consumer<String> out;
    private RenderScript rs;
    private ScriptC_check script;
    private int failures;

    private interface Step {
        void run() throws InterruptedException;
    }

    private PhoneCheck(Consumer<String> out) {
        this.out = out;
    }

    /** Returns whether all went well. */
    static boolean run(Context context, Consumer<String> out) {
        PhoneCheck check = new PhoneCheck(out);
        check.onEngine("The processor", context, RenderScript.CREATE_FLAG_LOW_LATENCY);
        check.onEngine("rsc's own choice", context, RenderScript.CREATE_FLAG_NONE);
        out.accept(check.failures == 0 ? "All passed." : check.failures + " FAILED.");
        return check.failures == 0;
    }

    private void onEngine(String name, Context context, int flags) {
        out.accept(name + ":");
        boolean isOpen = step("create", () -> {
            rs = RenderScript.createMultiContext(context, RenderScript.ContextType.NORMAL, flags, 0);
            script = new ScriptC_check(rs);
        });
        if (isOpen) {
            // First, since the heavy work makes rsc open the GPU for the rest.
            step("20 blurs", this::blurs);
            step("bitmap", this::bitmap);
            step("floats", this::floats);
            step("reduction", this::reduction);
            step("message", this::message);
            step("misuse", this::misuse);
            step("surface", this::surface);
            step("devices", () -> out.accept(rs.getDeviceReport()));
            step("destroy", rs::destroy);
        }
    }

    private boolean step(String name, Step step) {
        long start = System.nanoTime();
        try {
            step.run();
            out.accept("  ok " + name + ", " + TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start) + " ms");
            return true;
        } catch (InterruptedException | RuntimeException | LinkageError failure) {
            out.accept("  FAILED " + name + ": " + failure);
            failures++;
            return false;
        }
    }

    private void blurs() {
        Allocation sharp = image(Allocation.USAGE_SCRIPT);
        Allocation soft = image(Allocation.USAGE_SCRIPT);
        script.forEach_pattern(sharp);
        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, Element.U8_4(rs));
        blur.setRadius(25);
        blur.setInput(sharp);
        for (int i = 0; i < 20; i++) {
            blur.forEach(soft);
        }
        // Red and green are ramps here, which a blur leaves as they are.
        int pixel = toBitmap(soft).getPixel(100, 150);
        expect("red", 100, pixel >> 16 & 255);
        expect("green", 150, pixel >> 8 & 255);
    }

    private void bitmap() {
        Allocation pixels = image(Allocation.USAGE_SCRIPT);
        script.forEach_pattern(pixels);
        expectPattern(Allocation.createFromBitmap(rs, toBitmap(pixels)));
    }

    private void floats() {
        Allocation roots = Allocation.createSized(rs, Element.F32(rs), CELLS);
        script.forEach_root(roots);
        float[] values = new float[CELLS];
        roots.copyTo(values);
        for (int x = 0; x < CELLS; x++) {
            float wanted = (float) Math.sqrt(x) / 3;
            // What RenderScript allows a square root and a division.
            if (!(Math.abs(values[x] - wanted) <= 6 * Math.ulp(wanted))) {
                expect("cell " + x, wanted, values[x]);
            }
        }
    }

    private void reduction() {
        int[] values = IntStream.range(0, CELLS).map(i -> i % 1000).toArray();
        expect("the sum", IntStream.of(values).sum(), script.reduce_sum(values).get());
    }

    private void message() throws InterruptedException {
        CountDownLatch arrived = new CountDownLatch(1);
        rs.setMessageHandler(new RenderScript.RSMessageHandler() {
            @Override
            public void run() {
                arrived.countDown();
            }
        });
        script.invoke_greet(7);
        expect("arrival", true, arrived.await(5, TimeUnit.SECONDS));
    }

    private void misuse() {
        try {
            script.forEach_pattern(Allocation.createSized(rs, Element.F64(rs), 4));
        } catch (RSRuntimeException wanted) {
            return;
        }
        throw new IllegalStateException("an allocation of the wrong type was taken");
    }

    /** Sends a frame as to a display, and receives it as from a camera. */
    private void surface() throws InterruptedException {
        Allocation received = image(Allocation.USAGE_SCRIPT | Allocation.USAGE_IO_INPUT);
        Allocation sent = image(Allocation.USAGE_SCRIPT | Allocation.USAGE_IO_OUTPUT);
        CountDownLatch arrived = new CountDownLatch(1);
        received.setOnBufferAvailableListener(allocation -> arrived.countDown());
        sent.setSurface(received.getSurface());
        script.forEach_pattern(sent);
        sent.ioSend();
        expect("arrival", true, arrived.await(5, TimeUnit.SECONDS));
        received.ioReceive();
        expectPattern(received);
    }

    private Allocation image(int usage) {
        return Allocation.createTyped(rs, Type.createXY(rs, Element.RGBA_8888(rs), WIDTH, HEIGHT), usage);
    }

    private static Bitmap toBitmap(Allocation pixels) {
        Bitmap bitmap = Bitmap.createBitmap(WIDTH, HEIGHT, Bitmap.Config.ARGB_8888);
        pixels.copyTo(bitmap);
        return bitmap;
    }

    private static void expectPattern(Allocation pixels) {
        Bitmap bitmap = toBitmap(pixels);
        for (int i = 0; i < CELLS; i += 7) {
            int x = i % WIDTH;
            int y = i / WIDTH;
            int wanted = 0xff000000 | (x & 255) << 16 | (y & 255) << 8 | (x ^ y) & 255;
            if (bitmap.getPixel(x, y) != wanted) {
                String found = Integer.toHexString(bitmap.getPixel(x, y));
                expect("pixel " + x + ", " + y, Integer.toHexString(wanted), found);
            }
        }
    }

    private static void expect(String what, Object wanted, Object found) {
        if (!wanted.equals(found)) {
            throw new IllegalStateException(what + " should be " + wanted + ", and is " + found);
        }
    }
}
