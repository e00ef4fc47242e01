#version 460
#extension GL_EXT_ray_tracing : require

layout(set = 0, binding = 2) uniform Frame { uint bias; uint element; } frame;
layout(set = 0, binding = 3) readonly buffer Background { uint value; } backgrounds[4];
layout(location = 0) rayPayloadInEXT uint payload;

void main() {
    payload = backgrounds[frame.element].value;
}
