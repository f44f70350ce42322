package androidx.renderscript;

/** A script's {@code rs_matrix2x2}: 4 floats, column by column. Angles are in degrees. */
public class Matrix2f {
    private final float[] items = new float[4];

    /** Makes the identity. */
    public Matrix2f() {
        Matrices.loadDiagonal(items, 1, 1);
    }

    /** Copies the first 4 floats of an array. */
    public Matrix2f(float[] dataArray) {
        System.arraycopy(dataArray, 0, items, 0, items.length);
    }

    /** Returns the matrix's own array. */
    public float[] getArray() {
        return items;
    }

    /** Returns the item in column {@code x} and row {@code y}. */
    public float get(int x, int y) {
        return items[x * 2 + y];
    }

    /** Sets the item in column {@code x} and row {@code y}. */
    public void set(int x, int y, float v) {
        items[x * 2 + y] = v;
    }

    /** Becomes the identity. */
    public void loadIdentity() {
        Matrices.loadDiagonal(items, 1, 1);
    }

    /** Becomes a copy of another. */
    public void load(Matrix2f src) {
        System.arraycopy(src.items, 0, items, 0, items.length);
    }

    /** Becomes a product, of which it may itself be a factor. */
    public void loadMultiply(Matrix2f lhs, Matrix2f rhs) {
        Matrices.loadProduct(items, 2, lhs.items, rhs.items);
    }

    /** Multiplies on the right by another. */
    public void multiply(Matrix2f rhs) {
        loadMultiply(this, rhs);
    }

    /** Swaps its rows and columns. */
    public void transpose() {
        Matrices.transpose(items, 2);
    }

    /** Becomes a rotation in the plane. As on Android, it takes x towards negative y. */
    public void loadRotate(float rot) {
        loadIdentity();
        Matrices.setPlaneRotation(items, 2, rot);
    }

    /** Becomes a scaling in the plane. */
    public void loadScale(float x, float y) {
        Matrices.loadDiagonal(items, x, y);
    }

    /** Multiplies on the right by the matrix of {@link #loadRotate(float)}. */
    public void rotate(float rot) {
        Matrix2f step = new Matrix2f();
        step.loadRotate(rot);
        multiply(step);
    }

    /** Multiplies on the right by the matrix of {@link #loadScale(float, float)}. */
    public void scale(float x, float y) {
        Matrix2f step = new Matrix2f();
        step.loadScale(x, y);
        multiply(step);
    }
}
