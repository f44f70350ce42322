#version 450
layout(local_size_x = 4) in;
layout(constant_id = 3) const float BIAS = 0;
layout(constant_id = 4) const bool NEGATE = false;
layout(push_constant) uniform Parameters { int start; float gain; };
layout(binding = 0) buffer Cells { float cells[]; };

void main() {
    REAL value = REAL(start + int(gl_GlobalInvocationID.x)) * gain + BIAS;
    cells[gl_GlobalInvocationID.x] = float(NEGATE ? -value : value);
}
