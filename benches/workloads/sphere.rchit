#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_ray_tracing : require
#include "hit.glsl"
#include "scene.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;

void main() {
    vec3 point = gl_WorldRayOriginEXT + gl_HitTEXT * gl_WorldRayDirectionEXT;
    hit = Hit(normalize(point - spheres[gl_PrimitiveID].xyz), gl_HitTEXT, gl_PrimitiveID);
}
