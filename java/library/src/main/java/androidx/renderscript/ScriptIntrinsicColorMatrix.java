package androidx.renderscript;

/** Multiplies each cell by a matrix and adds a vector, between any one to four lanes of bytes or floats. */
public final class ScriptIntrinsicColorMatrix extends CellIntrinsic {
    private ScriptIntrinsicColorMatrix(RenderScript rs) {
        super(rs, "color_matrix", "transform");
    }

    /** Makes the identity, with nothing added. */
    public static ScriptIntrinsicColorMatrix create(RenderScript rs) {
        return new ScriptIntrinsicColorMatrix(rs);
    }

    /** The same. The element is ignored. */
    public static ScriptIntrinsicColorMatrix create(RenderScript rs, Element e) {
        return new ScriptIntrinsicColorMatrix(rs);
    }

    /** Sets the matrix, whose first column says what red adds to each lane. */
    public void setColorMatrix(Matrix4f m) {
        setFloats("matrix", m.getArray());
    }

    /** Sets a matrix for the first three lanes. The fourth is kept. */
    public void setColorMatrix(Matrix3f m) {
        Matrix4f whole = new Matrix4f();
        whole.load(m);
        setColorMatrix(whole);
    }

    /** Sets what is added after the multiplication, where 1 stands for a byte of 255. */
    public void setAdd(Float4 f) {
        setAdd(f.x, f.y, f.z, f.w);
    }

    /** The same, lane by lane. */
    public void setAdd(float r, float g, float b, float a) {
        setFloats("add", r, g, b, a);
    }

    /** Sets the matrix that puts the luma of BT.601 in red, green and blue. */
    public void setGreyscale() {
        setColorMatrix(new Matrix3f(new float[] {
            0.299f, 0.299f, 0.299f,
            0.587f, 0.587f, 0.587f,
            0.114f, 0.114f, 0.114f,
        }));
    }

    /** Sets the matrix from RGB to BT.601's YUV, whose U and V have signs. */
    public void setRGBtoYUV() {
        setColorMatrix(new Matrix3f(new float[] {
            0.299f, -0.14713f, 0.615f,
            0.587f, -0.28886f, -0.51499f,
            0.114f, 0.436f, -0.10001f,
        }));
    }

    /** Sets the inverse of that matrix. */
    public void setYUVtoRGB() {
        setColorMatrix(new Matrix3f(new float[] {
            1, 1, 1,
            0, -0.39465f, 2.03211f,
            1.13983f, -0.5806f, 0,
        }));
    }
}
