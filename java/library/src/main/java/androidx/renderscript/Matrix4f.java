package androidx.renderscript;

/** A script's {@code rs_matrix4x4}: 16 floats, column by column. Angles are in degrees. */
public class Matrix4f extends SquareMatrix {
    /** Makes the identity. */
    public Matrix4f() {
        super(4);
    }

    /** Copies the first 16 floats of an array. */
    public Matrix4f(float[] dataArray) {
        this();
        loadItems(dataArray);
    }

    /** Becomes a copy of another. */
    public void load(Matrix4f src) {
        loadItems(src.items);
    }

    /** Becomes a product, of which it may itself be a factor. */
    public void loadMultiply(Matrix4f lhs, Matrix4f rhs) {
        loadProduct(lhs, rhs);
    }

    /** Multiplies on the right by another. */
    public void multiply(Matrix4f rhs) {
        loadMultiply(this, rhs);
    }

    /** Becomes a rotation about an axis. As on Android, the caller makes the axis a unit vector. */
    public void loadRotate(float rot, float x, float y, float z) {
        loadRotation(rot, x, y, z);
    }

    /** Becomes a scaling. */
    public void loadScale(float x, float y, float z) {
        loadDiagonal(x, y, z, 1);
    }

    /** Becomes a translation. */
    public void loadTranslate(float x, float y, float z) {
        loadIdentity();
        set(3, 0, x);
        set(3, 1, y);
        set(3, 2, z);
    }

    /** Multiplies on the right by the matrix of {@link #loadRotate(float, float, float, float)}. */
    public void rotate(float rot, float x, float y, float z) {
        Matrix4f step = new Matrix4f();
        step.loadRotate(rot, x, y, z);
        multiply(step);
    }

    /** Multiplies on the right by the matrix of {@link #loadScale(float, float, float)}. */
    public void scale(float x, float y, float z) {
        Matrix4f step = new Matrix4f();
        step.loadScale(x, y, z);
        multiply(step);
    }

    /** Multiplies on the right by the matrix of {@link #loadTranslate(float, float, float)}. */
    public void translate(float x, float y, float z) {
        Matrix4f step = new Matrix4f();
        step.loadTranslate(x, y, z);
        multiply(step);
    }

    /** Becomes the identity, with a smaller matrix in its first rows and columns. */
    public void load(Matrix3f src) {
        loadIdentity();
        for (int column = 0; column < 3; column++) {
            System.arraycopy(src.getArray(), column * 3, items, column * 4, 3);
        }
    }

    /** Becomes the parallel projection of a box: left, right, bottom, top, near and far. */
    public void loadOrtho(float l, float r, float b, float t, float n, float f) {
        loadScale(2 / (r - l), 2 / (t - b), 2 / (n - f));
        set(3, 0, (r + l) / (l - r));
        set(3, 1, (t + b) / (b - t));
        set(3, 2, (f + n) / (n - f));
    }

    /** Becomes the parallel projection of a window's pixels, with y downwards. */
    public void loadOrthoWindow(int w, int h) {
        loadOrtho(0, w, h, 0, -1, 1);
    }

    /** Becomes the perspective projection of a frustum: left, right, bottom, top, near and far. */
    public void loadFrustum(float l, float r, float b, float t, float n, float f) {
        loadDiagonal(2 * n / (r - l), 2 * n / (t - b), (f + n) / (n - f), 0);
        set(2, 0, (r + l) / (r - l));
        set(2, 1, (t + b) / (t - b));
        set(2, 3, -1);
        set(3, 2, 2 * f * n / (n - f));
    }

    /** Becomes a perspective projection with this vertical field of view. */
    public void loadPerspective(float fovy, float aspect, float near, float far) {
        float halfHeight = near * (float) Math.tan((float) (fovy * Math.PI / 360));
        loadFrustum(-halfHeight * aspect, halfHeight * aspect, -halfHeight, halfHeight, near, far);
    }

    /** Becomes a perspective projection in which, at z = 0, the window's shorter side runs from -1 to 1. */
    public void loadProjectionNormalized(int w, int h) {
        float halfWidth = Math.max((float) w / h, 1);
        float halfHeight = Math.max((float) h / w, 1);
        loadFrustum(-halfWidth, halfWidth, -halfHeight, halfHeight, 1, 100);
        rotate(180, 0, 1, 0);
        scale(-2, 2, 1);
        translate(0, 0, 2);
    }

    /** Becomes its inverse. If its determinant is within 1e-6 of 0, it stays as it is and returns false. */
    public boolean inverse() {
        return invert();
    }

    /** As {@link #inverse}, and then transposes. */
    public boolean inverseTranspose() {
        boolean invertible = inverse();
        if (invertible) {
            transpose();
        }
        return invertible;
    }
}
