package androidx.renderscript;

import java.util.Arrays;

/** Arithmetic on square matrices of any order, stored column by column. */
final class Matrices {
    private static final float RADIANS_PER_DEGREE = (float) (Math.PI / 180);

    private Matrices() {}

    static void loadDiagonal(float[] items, float... diagonal) {
        Arrays.fill(items, 0);
        for (int i = 0; i < diagonal.length; i++) {
            items[i * diagonal.length + i] = diagonal[i];
        }
    }

    static void loadProduct(float[] items, int order, float[] left, float[] right) {
        float[] product = new float[items.length];
        for (int i = 0; i < product.length; i++) {
            int row = i % order;
            for (int k = 0; k < order; k++) {
                product[i] += left[k * order + row] * right[i - row + k];
            }
        }
        System.arraycopy(product, 0, items, 0, items.length);
    }

    static void transpose(float[] items, int order) {
        float[] old = items.clone();
        for (int i = 0; i < items.length; i++) {
            items[i] = old[i % order * order + i / order];
        }
    }

    /** Sets the first two rows and columns. */
    static void setPlaneRotation(float[] items, int order, float degrees) {
        float angle = degrees * RADIANS_PER_DEGREE;
        items[0] = (float) Math.cos(angle);
        items[order] = (float) Math.sin(angle);
        items[1] = -items[order];
        items[order + 1] = items[0];
    }

    /** Sets the first three rows and columns, by Rodrigues' formula. */
    static void setRotation(float[] items, int order, float degrees, float... axis) {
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
    static boolean invert(float[] items) {
        double determinant = 0;
        double[] adjugate = new double[16];
        for (int i = 0; i < 16; i++) {
            adjugate[i] = cofactor(items, i % 4, i / 4);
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

    private static double cofactor(float[] items, int column, int row) {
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
