// Counts its invocations in the first cell, and leaves its own mark in the second.
#version 450
layout(local_size_x = SIZE) in;
layout(binding = BINDING) buffer Cells { int count, mark; };

void main() {
    atomicAdd(count, 1);
    mark = MARK;
}
