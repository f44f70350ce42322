//! Vectors, matrices and quaternions, checked by what they do to points.

use std::f64::consts::FRAC_1_SQRT_2;

use super::{check, check_with};

#[test]
fn vectors_measure_and_normalize() {
    check(
        1e-5,
        &[
            (
                "float4 v = V(1, 2, 2, 4) * (float)one; return V(length(v), length(v.xy * 0.f), dot(v, v), length(-v.w))",
                [5.0, 0.0, 25.0, 4.0],
            ),
            ("return normalize(V(1, -2, 2, 4) * (float)one)", [0.2, -0.4, 0.4, 0.8]),
            ("float4 zero = one - 1; return normalize(zero) + fast_normalize(zero) + normalize(-3.f * one)", [-1.0; 4]),
            ("return cross(V(1, 2, 3, 9) * (float)one, V(4, 5, 6, 9))", [-3.0, 6.0, -3.0, 0.0]),
        ],
    );
}

const MATRICES: &str = "
    static const float numbers[] = {2, 1, 0, 1, 3, -1, 4, 0, 5, 2, 1, -2, 7, 0, 3, 1};
    #define M4 rs_matrix4x4 m; rsMatrixLoad(&m, numbers + one - 1);
    #define M3 rs_matrix3x3 s; rsMatrixLoad(&s, numbers + one - 1);
    #define M2 rs_matrix2x2 t; rsMatrixLoad(&t, numbers + one - 1);
    #define APPLY(x, y, z) return rsMatrixMultiply(&m, (float3){x, y, z})
    #define PROJECT(x, y, z) float4 p = rsMatrixMultiply(&m, (float3){x, y, z}); return p / p.w";

#[test]
fn matrices_are_column_major() {
    check_with(
        MATRICES,
        |_| {},
        1e-5,
        &[
            ("M4 return rsMatrixMultiply(&m, V(1, 10, 100, 1000))", [7532.0, 191.0, 3140.0, 801.0]),
            ("M4 return rsMatrixMultiply(&m, (float2){1, 10})", [39.0, -9.0, 43.0, 2.0]),
            ("M3 return rsMatrixMultiply(&s, (float2){1, 10}).xyzz", [12.0, 31.0, -10.0, -10.0]),
            (
                "M3 rsMatrixTranspose(&s); return rsMatrixMultiply(&s, (float3){1, 10, 100}).xyzz",
                [12.0, -69.0, 504.0, 504.0],
            ),
            (
                "M2 rsMatrixMultiply(&t, &t); rsMatrixTranspose(&t); return V(t.m[0], t.m[1], t.m[2], t.m[3])",
                [4.0, 0.0, 3.0, 1.0],
            ),
            ("M3 rsMatrixMultiply(&s, &s); return V(s.m[0], s.m[1], s.m[5], s.m[8])", [5.0, 5.0, -8.0, 25.0]),
            (
                "M4 rsMatrixSet(&m, one, 3, 9.f); return V(m.m[7], rsMatrixGet(&m, 2 * one, 0), 0, 0)",
                [9.0, 5.0, 0.0, 0.0],
            ),
            ("M4 M2 rsMatrixLoad(&m, &t); APPLY(1, 10, 100)", [2.0, 11.0, 100.0, 1.0]),
            ("M4 M3 rsMatrixLoad(&m, &s); APPLY(1, 10, 100)", [412.0, 31.0, 490.0, 1.0]),
            (
                "M4 rsMatrixLoadIdentity(&m); rsMatrixTranslate(&m, 1, 2, 3); rsMatrixScale(&m, 2, 3, 4); APPLY(1, 1, one)",
                [3.0, 5.0, 7.0, 1.0],
            ),
            ("M4 rsMatrixLoadRotate(&m, 90 * one, 0, 0, 5); APPLY(1, 2, 3)", [-2.0, 1.0, 3.0, 1.0]),
            (
                "M4 rsMatrixLoadScale(&m, 1, 1, 2); rsMatrixRotate(&m, 120 * one, 1, 1, 1); APPLY(1, 2, 3)",
                [3.0, 1.0, 4.0, 1.0],
            ),
            (
                "M4 float4 p = rsMatrixMultiply(&m, V(1, 2, 3, 4)); if (rsMatrixInverse(&m)) return rsMatrixMultiply(&m, p); break",
                [1.0, 2.0, 3.0, 4.0],
            ),
            (
                "M4 rs_matrix4x4 n = m; rsMatrixInverseTranspose(&n); rsMatrixTranspose(&n); rsMatrixMultiply(&m, &n); APPLY(4, 3, 2)",
                [4.0, 3.0, 2.0, 1.0],
            ),
            (
                "M4 rsMatrixLoadScale(&m, 2, one - 1, 3); if (!rsMatrixInverse(&m)) APPLY(1, 1, 1); break",
                [2.0, 0.0, 3.0, 1.0],
            ),
        ],
    );
}

#[test]
fn projections_take_the_corners_to_the_unit_cube() {
    let planes = "M4 rsMatrixLoadPerspective(&m, 90, 2, one, 10); float4 l, r, t, b, n, f;
        rsExtractFrustumPlanes(&m, &l, &r, &t, &b, &n, &f);";
    let inside = "float4 s[] = {V(0, 0, -5, 1), V(0, 7, -5, 1), V(0, 6, -5, 1), V(0, 0, -12, 1)}, out;
        for (int i = 0; i < 4; i++) out[i] = rsIsSphereInFrustum(&s[i], &l, &r, &t, &b, &n, &f); return out";
    check_with(
        MATRICES,
        |_| {},
        1e-5,
        &[
            ("M4 rsMatrixLoadOrtho(&m, -1, 3, 2, 8, one, 5); PROJECT(3, 2, -5)", [1.0, -1.0, 1.0, 1.0]),
            ("M4 rsMatrixLoadFrustum(&m, -1, 3, 2, 8, 2 * one, 10); PROJECT(-1, 8, -2)", [-1.0, 1.0, -1.0, 1.0]),
            ("M4 rsMatrixLoadPerspective(&m, 90, 2, one, 10); PROJECT(20, -10, -10)", [1.0, -1.0, 1.0, 1.0]),
            (&format!("{planes} return t"), [0.0, -FRAC_1_SQRT_2, -FRAC_1_SQRT_2, 0.0]),
            (&format!("{planes} return n"), [0.0, 0.0, -1.0, -1.0]),
            (&format!("{planes} {inside}"), [1.0, 0.0, 1.0, 0.0]),
        ],
    );
}

#[test]
fn quaternions_rotate_like_matrices() {
    let prelude = "
        #define Q(name, ...) rs_quaternion name; rsQuaternionLoadRotate(&name, __VA_ARGS__);
        #define TURN(q) rs_matrix4x4 m; rsQuaternionGetMatrixUnit(&m, &q); return rsMatrixMultiply(&m, (float3){1, 2, 3})";
    check_with(
        prelude,
        |_| {},
        1e-5,
        &[
            ("Q(q, 120 * one, 2, 2, 2) TURN(q)", [3.0, 1.0, 2.0, 1.0]),
            ("Q(q, 120 * one, 2, 2, 2) rsQuaternionConjugate(&q); TURN(q)", [2.0, 3.0, 1.0, 1.0]),
            (
                "Q(q, 90 * one, 0, 0, 1) Q(first, 90, 1, 0, 0) rsQuaternionMultiply(&q, &first); TURN(q)",
                [3.0, 1.0, 2.0, 1.0],
            ),
            (
                "Q(a, 60 * one, 0, 0, 1) Q(b, 180, 0, 0, 1) rsQuaternionSlerp(&a, &a, &b, 0.25f); TURN(a)",
                [-2.0, 1.0, 3.0, 1.0],
            ),
            (
                "Q(a, 350 * one, 0, 0, 1) Q(b, 110, 0, 0, 1) rsQuaternionSlerp(&a, &a, &b, 5.f / 6); TURN(a)",
                [-2.0, 1.0, 3.0, 1.0],
            ),
            (
                "rs_quaternion q; rsQuaternionSet(&q, one, 2, 3, 4); rsQuaternionAdd(&q, &q); rsQuaternionMultiply(&q, 2.f); return q",
                [8.0, 12.0, 16.0, 4.0],
            ),
        ],
    );
}
