package rsc.test;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import android.graphics.ImageFormat;
import androidx.renderscript.Allocation;
import androidx.renderscript.Element;
import androidx.renderscript.Matrix3f;
import androidx.renderscript.RSIllegalArgumentException;
import androidx.renderscript.RSInvalidStateException;
import androidx.renderscript.Script;
import androidx.renderscript.ScriptIntrinsic3DLUT;
import androidx.renderscript.ScriptIntrinsicBlend;
import androidx.renderscript.ScriptIntrinsicBlur;
import androidx.renderscript.ScriptIntrinsicColorMatrix;
import androidx.renderscript.ScriptIntrinsicConvolve3x3;
import androidx.renderscript.ScriptIntrinsicConvolve5x5;
import androidx.renderscript.ScriptIntrinsicHistogram;
import androidx.renderscript.ScriptIntrinsicLUT;
import androidx.renderscript.ScriptIntrinsicResize;
import androidx.renderscript.ScriptIntrinsicYuvToRGB;
import androidx.renderscript.Type;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.Test;

public class IntrinsicsTest extends Fixture {
    private Allocation pixel(int... lanes) {
        return grid(Element.U8_4(rs), 1, 1, lanes);
    }

    @Test
    public void blurKeepsAnInputThatWasDestroyed() {
        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, Element.U8(rs));
        Allocation out = grid(Element.U8(rs), 5, 1);
        assertFails(RSInvalidStateException.class, "no input", () -> blur.forEach(out));
        Allocation in = grid(Element.U8(rs), 5, 1, 0, 0, 255, 0, 0);
        blur.setInput(in);
        in.destroy();
        blur.setRadius(1);
        blur.forEach(out);
        // The weights are exp(-1/2), 1 and exp(-1/2), over their sum.
        assertBytes(out, 0, 70, 115, 70, 0);
        assertThrows(RSIllegalArgumentException.class, () -> blur.setRadius(Float.NaN));
        assertThrows(RSIllegalArgumentException.class, () -> ScriptIntrinsicBlur.create(rs, Element.F32(rs)));
    }

    @Test
    public void convolutionsTakeTheirWeightsRowByRow() {
        Allocation in = grid(Element.U8(rs), 3, 1, 1, 2, 3);
        Allocation out = grid(Element.U8(rs), 3, 1);
        ScriptIntrinsicConvolve3x3 small = ScriptIntrinsicConvolve3x3.create(rs, Element.U8(rs));
        small.setCoefficients(new float[] {0, 0, 0, 0, 0, 10, 0, 0, 0});
        small.setInput(in);
        small.forEach(out);
        assertBytes(out, 20, 30, 30);

        float[] weights = new float[25];
        weights[10] = 7;
        ScriptIntrinsicConvolve5x5 large = ScriptIntrinsicConvolve5x5.create(rs, Element.U8(rs));
        large.setCoefficients(weights);
        large.setInput(in);
        large.forEach(out, new Script.LaunchOptions().setX(2, 3));
        assertBytes(out, 20, 30, 7);
    }

    @Test
    public void blendChangesItsOutput() {
        ScriptIntrinsicBlend blend = ScriptIntrinsicBlend.create(rs, Element.U8_4(rs));
        Allocation out = pixel(10, 20, 30, 200);
        blend.forEachSubtract(pixel(1, 30, 3, 0), out);
        blend.forEachAdd(pixel(0, 1, 0, 100), out);
        assertBytes(out, 9, 1, 27, 255);
    }

    @Test
    public void colorMatrixTakesColumns() {
        ScriptIntrinsicColorMatrix matrix = ScriptIntrinsicColorMatrix.create(rs);
        Allocation out = pixel(0, 0, 0, 0);
        matrix.setColorMatrix(new Matrix3f(new float[] {0, 1, 0, 0, 0, 1, 1, 0, 0}));
        matrix.setAdd(0, 0, 0, 1);
        matrix.forEach(pixel(1, 2, 3, 0), out);
        assertBytes(out, 3, 1, 2, 255);
        matrix.setGreyscale();
        matrix.forEach(pixel(0, 0, 100, 0), out);
        assertBytes(out, 11, 11, 11, 255);
    }

    @Test
    public void tablesMapColours() {
        ScriptIntrinsicLUT lut = ScriptIntrinsicLUT.create(rs, Element.U8_4(rs));
        Allocation data = pixel(1, 2, 3, 4);
        lut.setGreen(2, 200);
        lut.forEach(data, data);
        lut.setAlpha(4, 9);
        lut.forEach(data, data);
        assertBytes(data, 1, 200, 3, 9);
        assertThrows(RSIllegalArgumentException.class, () -> lut.setRed(256, 0));

        Allocation cube = Allocation.createTyped(rs, Type.createXYZ(rs, Element.U8_4(rs), 2, 2, 2));
        cube.copy3DRangeFrom(0, 0, 0, 1, 1, 1, bytes(40, 50, 60, 0));
        ScriptIntrinsic3DLUT lut3d = ScriptIntrinsic3DLUT.create(rs, Element.U8_4(rs));
        lut3d.setLUT(cube);
        lut3d.forEach(pixel(0, 0, 0, 7), data);
        assertBytes(data, 40, 50, 60, 7);
    }

    @Test
    public void histogramCountsLanesAndTheirSum() {
        ScriptIntrinsicHistogram histogram = ScriptIntrinsicHistogram.create(rs, Element.U8_4(rs));
        Allocation bins = ints(new int[256]);
        Allocation in = grid(Element.U8_4(rs), 2, 1, 5, 8, 0, 0, 5, 9, 0, 0);
        histogram.setOutput(bins);
        histogram.forEach(in);
        assertInts(bins, IntStream.range(0, 256).map(i -> i == 5 ? 2 : 0).toArray());
        histogram.setDotCoefficients(0, 1, 0, 0);
        histogram.forEach_Dot(in);
        assertInts(bins, IntStream.range(0, 256).map(i -> i == 8 || i == 9 ? 1 : 0).toArray());
    }

    @Test
    public void resizeFillsItsOutput() {
        ScriptIntrinsicResize resize = ScriptIntrinsicResize.create(rs);
        Allocation in = grid(Element.U8(rs), 1, 1, 42);
        Allocation out = grid(Element.U8(rs), 2, 2);
        resize.setInput(in);
        resize.forEach_bicubic(out);
        assertBytes(out, 42, 42, 42, 42);
        assertThrows(RSIllegalArgumentException.class, () -> resize.forEach_bicubic(in));
    }

    @Test
    public void yuvComesAsPlainBytesOrInEachFormat() {
        // BT.601's red is Y = 81, U = 90, V = 240.
        Object[][] cases = {
            {new Type.Builder(rs, Element.U8(rs)).setX(6), bytes(81, 81, 81, 81, 240, 90)},
            {square().setYuvFormat(ImageFormat.NV21), bytes(81, 81, 81, 81, 240, 90)},
            {square().setYuvFormat(ImageFormat.YV12), bytes(81, 81, 81, 81, 90, 240)},
        };
        for (Object[] row : cases) {
            Allocation in = Allocation.createTyped(rs, ((Type.Builder) row[0]).create());
            in.copyFrom(row[1]);
            Allocation out = grid(Element.RGBA_8888(rs), 2, 2);
            ScriptIntrinsicYuvToRGB convert = ScriptIntrinsicYuvToRGB.create(rs, Element.U8_4(rs));
            convert.setInput(in);
            convert.forEach(out);
            byte[] last = new byte[4];
            out.copy1DRangeTo(3, 1, last);
            assertEquals(255, last[0] & 255, 1);
            assertArrayEquals(bytes(0, 0, 255), Arrays.copyOfRange(last, 1, 4));
        }
    }

    private Type.Builder square() {
        return new Type.Builder(rs, Element.U8(rs)).setX(2).setY(2);
    }
}
