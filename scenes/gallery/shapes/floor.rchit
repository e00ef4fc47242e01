#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_GOOGLE_include_directive : require

#include "shade.glsl"

void main() {
    shade(gl_WorldRayOriginEXT + gl_HitTEXT * gl_WorldRayDirectionEXT, vec3(0, 1, 0));
}
