#version 460
#extension GL_EXT_ray_tracing : require
#include "payload.glsl"

layout(shaderRecordEXT) buffer Paint { vec3 tint; };
layout(location = 0) rayPayloadInEXT Payload payload;

void main() {
    vec3 normal = vec3(0, 0, 1);
    float facing = max(dot(normal, -gl_WorldRayDirectionEXT), 0.0);
    payload.colour = tint * facing;
    payload.distance = gl_HitTEXT;
}
