#version 450
// Uses every kind of input that can be reflected, and a loop with a barrier in it.
layout(local_size_x = 2, local_size_x_id = 0) in;
layout(constant_id = 1) const int BIAS = -3;
layout(constant_id = 2) const bool DOUBLED = false;
layout(constant_id = 5) const float SCALE = 1.5;
layout(constant_id = 6) const int UNUSED = 1;

layout(binding = 0) readonly buffer Terms { int value; } terms[2];
layout(binding = 3) buffer Results { int first; int rest[]; } results;
layout(binding = 4) buffer Idle { int word; } idle;
layout(set = 1, binding = 0) uniform Table { vec4 unread; mat3 matrices[2]; } table;
layout(push_constant) uniform Push { int rounds; layout(row_major) mat3x2 matrix; } push;
shared int total;

void main() {
    if (gl_LocalInvocationIndex == 0) total = BIAS;
    for (int round = 0; round < push.rounds; round++) {
        barrier();
        atomicAdd(total, terms[0].value + terms[1].value);
    }
    barrier();
    int extra = int(SCALE * table.matrices[1][2][2] + push.matrix[2][1]);
    results.rest[gl_LocalInvocationIndex] = (DOUBLED ? 2 * total : total) + extra;
}
