package rsc.test;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import androidx.renderscript.FieldPacker;
import androidx.renderscript.Matrix2f;
import androidx.renderscript.Matrix4f;
import androidx.renderscript.RSIllegalArgumentException;
import androidx.renderscript.Short2;
import org.junit.Test;

public class ValuesTest {
    @Test
    public void aPackerAlignsEachNumberAndReadsBack() {
        FieldPacker packer = new FieldPacker(16);
        packer.addU8((short) 255);
        packer.addI16(new Short2((short) 2, (short) -3));
        packer.addF64(1);
        assertArrayEquals(Fixture.bytes(255, 0, 2, 0, 253, 255, 0, 0, 0, 0, 0, 0, 0, 0, 0xf0, 0x3f), packer.getData());
        assertEquals(1, packer.subF64(), 0);
        assertEquals(-3, packer.subShort2().y);
        assertEquals(-1, packer.subI8());
        assertThrows(IllegalArgumentException.class, () -> packer.addU16(1 << 16));
        assertThrows(RSIllegalArgumentException.class, () -> packer.skip(17));
    }

    @Test
    public void transformsApplyFromTheRight() {
        Matrix4f matrix = new Matrix4f();
        matrix.translate(1, 2, 3);
        matrix.rotate(90, 0, 0, 1);
        matrix.scale(2, 3, 4);
        assertArrayEquals(new float[] {0, 2, 0, 0, -3, 0, 0, 0, 0, 0, 4, 0, 1, 2, 3, 1}, matrix.getArray(), 1e-6f);
        Matrix2f plane = new Matrix2f();
        plane.rotate(90);
        assertArrayEquals(new float[] {0, -1, 1, 0}, plane.getArray(), 1e-6f);
    }

    @Test
    public void aMatrixTimesItsInverseIsTheIdentity() {
        Matrix4f matrix = new Matrix4f(new float[] {2, 1, 0, 3, 1, 5, 2, 0, 7, 1, 1, 4, 0, 2, 6, 1});
        Matrix4f inverse = new Matrix4f(matrix.getArray());
        assertTrue(inverse.inverseTranspose());
        inverse.transpose();
        matrix.multiply(inverse);
        assertArrayEquals(new Matrix4f().getArray(), matrix.getArray(), 1e-5f);
        assertFalse(new Matrix4f(new float[16]).inverse());
    }

    @Test
    public void projectionsAreThoseOfOpenGl() {
        Matrix4f matrix = new Matrix4f();
        matrix.loadPerspective(90, 2, 1, 3);
        assertArrayEquals(new float[] {.5f, 0, 0, 0, 0, 1, 0, 0, 0, 0, -2, -1, 0, 0, -3, 0}, matrix.getArray(), 1e-6f);
        matrix.loadOrthoWindow(4, 2);
        assertArrayEquals(new float[] {.5f, 0, 0, 0, 0, -1, 0, 0, 0, 0, -1, 0, -1, 1, 0, 1}, matrix.getArray(), 1e-6f);
    }
}
