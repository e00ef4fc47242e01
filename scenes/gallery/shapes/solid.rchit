#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_GOOGLE_include_directive : require

#include "shade.glsl"

hitAttributeEXT vec3 normal;

void main() {
    shade(gl_ObjectRayOriginEXT + gl_HitTEXT * gl_ObjectRayDirectionEXT, normalize(normal * mat3(gl_WorldToObjectEXT)));
}
