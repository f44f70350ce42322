package androidx.renderscript;

/** A script's {@code rs_matrix3x3}: 9 floats, column by column. Angles are in degrees. */
public class Matrix3f extends SquareMatrix {
    /** Makes the identity. */
    public Matrix3f() {
        super(3);
    }

    /** Copies the first 9 floats of an array. */
    public Matrix3f(float[] dataArray) {
        this();
        loadItems(dataArray);
    }

    /** Becomes a copy of another. */
    public void load(Matrix3f src) {
        loadItems(src.items);
    }

    /** Becomes a product, of which it may itself be a factor. */
    public void loadMultiply(Matrix3f lhs, Matrix3f rhs) {
        loadProduct(lhs, rhs);
    }

    /** Multiplies on the right by another. */
    public void multiply(Matrix3f rhs) {
        loadMultiply(this, rhs);
    }

    /** Becomes a rotation in the plane. As on Android, it takes x towards negative y. */
    public void loadRotate(float rot) {
        loadPlaneRotation(rot);
    }

    /** Becomes a scaling in the plane. */
    public void loadScale(float x, float y) {
        loadDiagonal(x, y, 1);
    }

    /** Multiplies on the right by the matrix of {@link #loadRotate(float)}. */
    public void rotate(float rot) {
        Matrix3f step = new Matrix3f();
        step.loadRotate(rot);
        multiply(step);
    }

    /** Multiplies on the right by the matrix of {@link #loadScale(float, float)}. */
    public void scale(float x, float y) {
        Matrix3f step = new Matrix3f();
        step.loadScale(x, y);
        multiply(step);
    }

    /** Becomes a rotation about an axis. As on Android, the caller makes the axis a unit vector. */
    public void loadRotate(float rot, float x, float y, float z) {
        loadRotation(rot, x, y, z);
    }

    /** Becomes a scaling. */
    public void loadScale(float x, float y, float z) {
        loadDiagonal(x, y, z);
    }

    /** Becomes a translation. */
    public void loadTranslate(float x, float y) {
        loadIdentity();
        set(2, 0, x);
        set(2, 1, y);
    }

    /** Multiplies on the right by the matrix of {@link #loadRotate(float, float, float, float)}. */
    public void rotate(float rot, float x, float y, float z) {
        Matrix3f step = new Matrix3f();
        step.loadRotate(rot, x, y, z);
        multiply(step);
    }

    /** Multiplies on the right by the matrix of {@link #loadScale(float, float, float)}. */
    public void scale(float x, float y, float z) {
        Matrix3f step = new Matrix3f();
        step.loadScale(x, y, z);
        multiply(step);
    }

    /** Multiplies on the right by the matrix of {@link #loadTranslate(float, float)}. */
    public void translate(float x, float y) {
        Matrix3f step = new Matrix3f();
        step.loadTranslate(x, y);
        multiply(step);
    }
}
