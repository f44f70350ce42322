package androidx.renderscript;

/** A script's {@code rs_matrix2x2}: 4 floats, column by column. Angles are in degrees. */
public class Matrix2f extends SquareMatrix {
    /** Makes the identity. */
    public Matrix2f() {
        super(2);
    }

    /** Copies the first 4 floats of an array. */
    public Matrix2f(float[] dataArray) {
        this();
        loadItems(dataArray);
    }

    /** Becomes a copy of another. */
    public void load(Matrix2f src) {
        loadItems(src.items);
    }

    /** Becomes a product, of which it may itself be a factor. */
    public void loadMultiply(Matrix2f lhs, Matrix2f rhs) {
        loadProduct(lhs, rhs);
    }

    /** Multiplies on the right by another. */
    public void multiply(Matrix2f rhs) {
        loadMultiply(this, rhs);
    }

    /** Becomes a rotation in the plane. As on Android, it takes x towards negative y. */
    public void loadRotate(float rot) {
        loadPlaneRotation(rot);
    }

    /** Becomes a scaling in the plane. */
    public void loadScale(float x, float y) {
        loadDiagonal(x, y);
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
