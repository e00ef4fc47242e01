#version 460
layout(binding = 0) buffer Drift { float drift[4]; };

// The difference is no more than the error of `sin`, which Vulkan leaves to each GPU.
void main() {
    float x = 0.001 * (gl_WorkGroupID.x + 1);
    drift[gl_WorkGroupID.x] = sin(x) - x;
}
