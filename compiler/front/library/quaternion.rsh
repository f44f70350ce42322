// Quaternions. The real part is the lane `w`, and angles are in degrees.

@arithmetic script

void rsQuaternionSet(rs_quaternion *q, float w, float x, float y, float z) {
    *q = (float4){x, y, z, w};
}

void rsQuaternionSet(rs_quaternion *q, const rs_quaternion *from) {
    *q = *from;
}

void rsQuaternionAdd(rs_quaternion *q, const rs_quaternion *other) {
    *q += *other;
}

void rsQuaternionConjugate(rs_quaternion *q) {
    float4 v = *q;
    *q = extended(-v.xyz, v.w);
}

float rsQuaternionDot(const rs_quaternion *a, const rs_quaternion *b) {
    return dot(*a, *b);
}

void rsQuaternionNormalize(rs_quaternion *q) {
    *q = normalize(*q);
}

void rsQuaternionMultiply(rs_quaternion *q, float scalar) {
    *q *= scalar;
}

// Hamilton's product. Android normalizes it.
void rsQuaternionMultiply(rs_quaternion *q, const rs_quaternion *right) {
    float4 a = *q, b = *right;
    *q = normalize(extended(a.w * b.xyz + b.w * a.xyz + cross(a.xyz, b.xyz), a.w * b.w - dot(a.xyz, b.xyz)));
}

void rsQuaternionLoadRotateUnit(rs_quaternion *q, float angle, float x, float y, float z) {
    float cosine, sine = sincos(radians(angle * 0.5f), &cosine);
    *q = extended((float3){x, y, z} * sine, cosine);
}

void rsQuaternionLoadRotate(rs_quaternion *q, float angle, float x, float y, float z) {
    float3 axis = normalize((float3){x, y, z});
    rsQuaternionLoadRotateUnit(q, angle, axis.x, axis.y, axis.z);
}

void rsQuaternionGetMatrixUnit(rs_matrix4x4 *m, const rs_quaternion *q) {
    float3 axis = (*q).xyz, twice = axis + axis, around = twice * (*q).w;
    float3 squares = twice * axis, diagonal = 1.0f - (squares.yzx + squares.zxy), pairs = twice.yzx * axis.zxy;
    set_linear_part(m, (float3){diagonal.x, pairs.z + around.z, pairs.y - around.y},
                    (float3){pairs.z - around.z, diagonal.y, pairs.x + around.x},
                    (float3){pairs.y + around.y, pairs.x - around.x, diagonal.z});
}

// Takes the shorter way by negating the start, and blends linearly once the cosine passes 0.95, as Android does.
void rsQuaternionSlerp(rs_quaternion *q, const rs_quaternion *start, const rs_quaternion *stop, float t) {
    float4 a = *start, b = *stop;
    if (t <= 0.0f || t >= 1.0f) {
        *q = t <= 0.0f ? a : b;
        return;
    }
    float cosine = dot(a, b);
    float2 weights = {1.0f - t, t};
    if (1.0f - fabs(cosine) >= 0.05f) {
        float3 sines = sin((float3){weights.x, weights.y, 1.0f} * acos(fabs(cosine)));
        weights = sines.xy / sines.z;
    }
    *q = a * (cosine < 0.0f ? -weights.x : weights.x) + b * weights.y;
}

@end
