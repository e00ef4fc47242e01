#version 460
#extension GL_EXT_ray_tracing : require
layout(constant_id = 7) const int BOUNCES = 1;
layout(shaderRecordEXT) buffer Record { vec3 tint; };
layout(location = 0) rayPayloadInEXT vec3 color;

void main() {
    color = tint * GAIN * BOUNCES;
}
