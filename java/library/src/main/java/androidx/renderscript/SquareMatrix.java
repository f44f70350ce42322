package androidx.renderscript;

import java.util.Arrays;

/** A matrix of any order, stored column by column. Android has no such class. */
public abstract class SquareMatrix {
    private static final float RADIANS_PER_DEGREE = (float) (Math.PI / 180);

    final float[] items;
    private final int order;

    /** Makes the identity. */
    SquareMatrix(int order) {
        this.order = order;
        items = new float[order * order];
        loadDiagonal(1, 1, 1, 1);
    }

    /** Returns the matrix's own array. */
    public float[] getArray() {
        return items;
    }

    /** Returns the item in column {@code x} and row {@code y}. */
    public float get(int x, int y) {
        return items[x * order + y];
    }

    /** Sets the item in column {@code x} and row {@code y}. */
    public void set(int x, int y, float v) {
        items[x * order + y] = v;
    }

    /** Becomes the identity. */
    public void loadIdentity() {
        loadDiagonal(1, 1, 1, 1);
    }

    final void loadItems(float[] source) {
        System.arraycopy(source, 0, items, 0, items.length);
    }

    /** Takes as many of the numbers as its order. */
    final void loadDiagonal(float... diagonal) {
        Arrays.fill(items, 0);
        for (int i = 0; i < order; i++) {
            items[i * order + i] = diagonal[i];
        }
    }

    final void loadProduct(SquareMatrix left, SquareMatrix right) {
        float[] product = new float[items.length];
        for (int i = 0; i < product.length; i++) {
            int row = i % order;
            for (int k = 0; k < order; k++) {
                product[i] += left.items[k * order + row] * right.items[i - row + k];
            }
        }
        loadItems(product);
    }

    /** Swaps its rows and columns. */
    public void transpose() {
        float[] old = items.clone();
        for (int i = 0; i < items.length; i++) {
            items[i] = old[i % order * order + i / order];
        }
    }

    /** Turns the first two axes. */
    final void loadPlaneRotation(float degrees) {
        loadIdentity();
        float angle = degrees * RADIANS_PER_DEGREE;
        items[0] = (float) Math.cos(angle);
        items[order] = (float) Math.sin(angle);
        items[1] = -items[order];
        items[order + 1] = items[0];
    }

    /** Turns the first three axes, by Rodrigues' formula. */
    final void loadRotation(float degrees, float... axis) {
        loadIdentity();
        float angle = degrees * RADIANS_PER_DEGREE;
        float cos = (float) Math.cos(angle);
        float sin = (float) Math.sin(angle);
        for (int i = 0; i < 3; i++) {
            int next = (i + 1) % 3;
            float along = axis[i] * axis[next] * (1 - cos);
            float across = axis[(i + 2) % 3] * sin;
            items[i * order + i] = axis[i] * axis[i] * (1 - cos) + cos;
            items[i * order + next] = along + across;
            items[next * order + i] = along - across;
        }
    }

    /** Inverts a matrix of order 4 by Cramer's rule, unless it is nearly singular. */
    final boolean invert() {
        double determinant = 0;
        double[] adjugate = new double[16];
        for (int i = 0; i < 16; i++) {
            adjugate[i] = cofactor(i % 4, i / 4);
        }
        for (int row = 0; row < 4; row++) {
            determinant += items[row] * adjugate[row * 4];
        }
        if (Math.abs(determinant) < 1e-6) {
            return false;
        }
        for (int i = 0; i < 16; i++) {
            items[i] = (float) (adjugate[i] / determinant);
        }
        return true;
    }

    private double cofactor(int column, int row) {
        double[] minor = new double[9];
        int count = 0;
        for (int i = 0; i < 16; i++) {
            if (i / 4 != column && i % 4 != row) {
                minor[count++] = items[i];
            }
        }
        double sum = 0;
        for (int a = 0; a < 3; a++) {
            int b = (a + 1) % 3;
            int c = (a + 2) % 3;
            sum += minor[a] * (minor[3 + b] * minor[6 + c] - minor[3 + c] * minor[6 + b]);
        }
        return (column + row) % 2 == 0 ? sum : -sum;
    }
}
