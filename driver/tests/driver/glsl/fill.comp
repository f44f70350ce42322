#version 450
// Writes VALUE, by way of TYPE, to as many words as there are invocations.
layout(local_size_x = SIZE) in;
layout(binding = BINDING) buffer Words { uint words[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    words[i] = uint(TYPE(words[i]) + TYPE(VALUE));
}
