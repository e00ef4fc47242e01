#version 450
layout(constant_id = 0) const uint STEP = 1;
layout(binding = 0) buffer Sum { uint sum; };

void main() {
    sum += STEP;
}
