// Matrices. They are stored column by column, multiply column vectors, and take their angles in degrees.

@arithmetic script

static float2 column(const rs_matrix2x2 *m, int i) {
    return (float2){m->m[2 * i], m->m[2 * i + 1]};
}

static float3 column(const rs_matrix3x3 *m, int i) {
    return (float3){m->m[3 * i], m->m[3 * i + 1], m->m[3 * i + 2]};
}

static float4 column(const rs_matrix4x4 *m, int i) {
    return (float4){m->m[4 * i], m->m[4 * i + 1], m->m[4 * i + 2], m->m[4 * i + 3]};
}

static float4 matrix_row(const rs_matrix4x4 *m, int i) {
    return (float4){m->m[i], m->m[i + 4], m->m[i + 8], m->m[i + 12]};
}

// The columns are passed by value, so they may come from the matrix that they replace.
static void set_columns(rs_matrix2x2 *m, float2 a, float2 b) {
    *m = (rs_matrix2x2){{a.x, a.y, b.x, b.y}};
}

static void set_columns(rs_matrix3x3 *m, float3 a, float3 b, float3 c) {
    *m = (rs_matrix3x3){{a.x, a.y, a.z, b.x, b.y, b.z, c.x, c.y, c.z}};
}

static void set_columns(rs_matrix4x4 *m, float4 a, float4 b, float4 c, float4 d) {
    *m = (rs_matrix4x4){{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, c.x, c.y, c.z, c.w, d.x, d.y, d.z, d.w}};
}

static float4 extended(float3 v, float w) {
    return (float4){v.x, v.y, v.z, w};
}

static void set_linear_part(rs_matrix4x4 *m, float3 a, float3 b, float3 c) {
    set_columns(m, extended(a, 0), extended(b, 0), extended(c, 0), (float4){0, 0, 0, 1});
}

@for N in %vectors
float rsMatrixGet(const rs_matrix$Nx$N *m, uint col, uint row) {
    return m->m[$N * col + row];
}

void rsMatrixSet(rs_matrix$Nx$N *m, uint col, uint row, float value) {
    m->m[$N * col + row] = value;
}

void rsMatrixLoad(rs_matrix$Nx$N *m, const rs_matrix$Nx$N *from) {
    *m = *from;
}

void rsMatrixLoad(rs_matrix$Nx$N *m, const float *from) {
    rs_matrix$Nx$N copy = *(const rs_matrix$Nx$N *)from;
    *m = copy;
}

void rsMatrixMultiply(rs_matrix$Nx$N *m, const rs_matrix$Nx$N *right) {
    rsMatrixLoadMultiply(m, m, right);
}
@end

void rsMatrixLoad(rs_matrix4x4 *m, const rs_matrix3x3 *from) {
    set_linear_part(m, column(from, 0), column(from, 1), column(from, 2));
}

void rsMatrixLoad(rs_matrix4x4 *m, const rs_matrix2x2 *from) {
    set_linear_part(m, (float3){from->m[0], from->m[1], 0}, (float3){from->m[2], from->m[3], 0}, (float3){0, 0, 1});
}

void rsMatrixLoadIdentity(rs_matrix2x2 *m) {
    set_columns(m, (float2){1, 0}, (float2){0, 1});
}

void rsMatrixLoadIdentity(rs_matrix3x3 *m) {
    set_columns(m, (float3){1, 0, 0}, (float3){0, 1, 0}, (float3){0, 0, 1});
}

void rsMatrixLoadIdentity(rs_matrix4x4 *m) {
    rsMatrixLoadScale(m, 1, 1, 1);
}

void rsMatrixTranspose(rs_matrix2x2 *m) {
    float2 a = column(m, 0), b = column(m, 1);
    *m = (rs_matrix2x2){{a.x, b.x, a.y, b.y}};
}

void rsMatrixTranspose(rs_matrix3x3 *m) {
    float3 a = column(m, 0), b = column(m, 1), c = column(m, 2);
    *m = (rs_matrix3x3){{a.x, b.x, c.x, a.y, b.y, c.y, a.z, b.z, c.z}};
}

void rsMatrixTranspose(rs_matrix4x4 *m) {
    set_columns(m, matrix_row(m, 0), matrix_row(m, 1), matrix_row(m, 2), matrix_row(m, 3));
}

float2 rsMatrixMultiply(const rs_matrix2x2 *m, float2 v) {
    return column(m, 0) * v.x + column(m, 1) * v.y;
}

float3 rsMatrixMultiply(const rs_matrix3x3 *m, float2 v) {
    return column(m, 0) * v.x + column(m, 1) * v.y;
}

float3 rsMatrixMultiply(const rs_matrix3x3 *m, float3 v) {
    return column(m, 0) * v.x + column(m, 1) * v.y + column(m, 2) * v.z;
}

float4 rsMatrixMultiply(const rs_matrix4x4 *m, float2 v) {
    return column(m, 0) * v.x + column(m, 1) * v.y + column(m, 3);
}

float4 rsMatrixMultiply(const rs_matrix4x4 *m, float3 v) {
    return column(m, 0) * v.x + column(m, 1) * v.y + column(m, 2) * v.z + column(m, 3);
}

float4 rsMatrixMultiply(const rs_matrix4x4 *m, float4 v) {
    return column(m, 0) * v.x + column(m, 1) * v.y + column(m, 2) * v.z + column(m, 3) * v.w;
}

void rsMatrixLoadMultiply(rs_matrix2x2 *m, const rs_matrix2x2 *left, const rs_matrix2x2 *right) {
    set_columns(m, rsMatrixMultiply(left, column(right, 0)), rsMatrixMultiply(left, column(right, 1)));
}

void rsMatrixLoadMultiply(rs_matrix3x3 *m, const rs_matrix3x3 *left, const rs_matrix3x3 *right) {
    set_columns(m, rsMatrixMultiply(left, column(right, 0)), rsMatrixMultiply(left, column(right, 1)),
                rsMatrixMultiply(left, column(right, 2)));
}

void rsMatrixLoadMultiply(rs_matrix4x4 *m, const rs_matrix4x4 *left, const rs_matrix4x4 *right) {
    set_columns(m, rsMatrixMultiply(left, column(right, 0)), rsMatrixMultiply(left, column(right, 1)),
                rsMatrixMultiply(left, column(right, 2)), rsMatrixMultiply(left, column(right, 3)));
}

void rsMatrixLoadScale(rs_matrix4x4 *m, float x, float y, float z) {
    set_linear_part(m, (float3){x, 0, 0}, (float3){0, y, 0}, (float3){0, 0, z});
}

void rsMatrixLoadTranslate(rs_matrix4x4 *m, float x, float y, float z) {
    *m = (rs_matrix4x4){{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, x, y, z, 1}};
}

// Rodrigues' formula.
void rsMatrixLoadRotate(rs_matrix4x4 *m, float angle, float x, float y, float z) {
    float3 axis = normalize((float3){x, y, z});
    float cosine, sine = sincos(radians(angle), &cosine);
    float3 along = axis * (1.0f - cosine), around = axis * sine;
    set_linear_part(m, along * axis.x + (float3){cosine, around.z, -around.y},
                    along * axis.y + (float3){-around.z, cosine, around.x},
                    along * axis.z + (float3){around.y, -around.x, cosine});
}

@for F in Scale Translate
void rsMatrix$F(rs_matrix4x4 *m, float x, float y, float z) {
    rs_matrix4x4 first;
    rsMatrixLoad$F(&first, x, y, z);
    rsMatrixMultiply(m, &first);
}
@end

void rsMatrixRotate(rs_matrix4x4 *m, float angle, float x, float y, float z) {
    rs_matrix4x4 first;
    rsMatrixLoadRotate(&first, angle, x, y, z);
    rsMatrixMultiply(m, &first);
}

void rsMatrixLoadOrtho(rs_matrix4x4 *m, float left, float right, float bottom, float top, float near, float far) {
    float3 size = {right - left, top - bottom, far - near};
    float3 scale = (float3){2, 2, -2} / size, shift = -(float3){right + left, top + bottom, far + near} / size;
    *m = (rs_matrix4x4){{scale.x, 0, 0, 0, 0, scale.y, 0, 0, 0, 0, scale.z, 0, shift.x, shift.y, shift.z, 1}};
}

void rsMatrixLoadFrustum(rs_matrix4x4 *m, float left, float right, float bottom, float top, float near, float far) {
    float3 size = {right - left, top - bottom, far - near};
    float3 scale = (float3){2, 2, -2 * far} * near / size;
    float3 skew = (float3){right + left, top + bottom, -(far + near)} / size;
    *m = (rs_matrix4x4){{scale.x, 0, 0, 0, 0, scale.y, 0, 0, skew.x, skew.y, skew.z, -1, 0, 0, scale.z, 0}};
}

void rsMatrixLoadPerspective(rs_matrix4x4 *m, float vertical_angle, float aspect, float near, float far) {
    float top = near * tan(radians(vertical_angle * 0.5f));
    rsMatrixLoadFrustum(m, -top * aspect, top * aspect, -top, top, near, far);
}

// Laplace's expansion by pairs of columns: `s` and `u` hold the six 2 x 2 minors of the first pair, `t` and `v` those
// of the second. Like Android, it takes a determinant below 10^-6 for singular, and then leaves the matrix alone.
bool rsMatrixInverseTranspose(rs_matrix4x4 *m) {
    float4 a = column(m, 0), b = column(m, 1), c = column(m, 2), d = column(m, 3);
    float3 s = cross(a.xyz, b.xyz), u = a.xyz * b.w - b.xyz * a.w;
    float3 t = cross(c.xyz, d.xyz), v = c.xyz * d.w - d.xyz * c.w;
    float determinant = dot(s, v) + dot(t, u);
    if (fabs(determinant) < 1e-6f)
        return false;
    float scale = 1.0f / determinant;
    set_columns(m, extended(cross(b.xyz, v) + t * b.w, -dot(b.xyz, t)) * scale,
                extended(cross(v, a.xyz) - t * a.w, dot(a.xyz, t)) * scale,
                extended(cross(d.xyz, u) + s * d.w, -dot(d.xyz, s)) * scale,
                extended(cross(u, c.xyz) - s * c.w, dot(c.xyz, s)) * scale);
    return true;
}

bool rsMatrixInverse(rs_matrix4x4 *m) {
    if (!rsMatrixInverseTranspose(m))
        return false;
    rsMatrixTranspose(m);
    return true;
}

static float4 unit_plane(float4 plane) {
    return plane / length(plane.xyz);
}

// Gribb and Hartmann, "Fast extraction of viewing frustum planes from the world-view-projection matrix", 2001.
void rsExtractFrustumPlanes(const rs_matrix4x4 *m, float4 *left, float4 *right, float4 *top, float4 *bottom,
                            float4 *near, float4 *far) {
    float4 x = matrix_row(m, 0), y = matrix_row(m, 1), z = matrix_row(m, 2), w = matrix_row(m, 3);
    *left = unit_plane(w + x), *right = unit_plane(w - x);
    *bottom = unit_plane(w + y), *top = unit_plane(w - y);
    *near = unit_plane(w + z), *far = unit_plane(w - z);
}

static int is_behind(float4 sphere, float4 plane) {
    return dot(plane.xyz, sphere.xyz) + plane.w < -sphere.w;
}

bool rsIsSphereInFrustum(float4 *sphere, float4 *left, float4 *right, float4 *top, float4 *bottom, float4 *near,
                         float4 *far) {
    float4 s = *sphere;
    return !(is_behind(s, *left) | is_behind(s, *right) | is_behind(s, *top) | is_behind(s, *bottom) |
             is_behind(s, *near) | is_behind(s, *far));
}

@end
