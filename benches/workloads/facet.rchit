#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_ray_tracing : require
#include "hit.glsl"
#include "scene.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;
layout(binding = 5) readonly buffer Corners { vec4 corners[][3]; };

void main() {
    vec4 corner[3] = corners[gl_PrimitiveID];
    vec3 normal = cross(corner[1].xyz - corner[0].xyz, corner[2].xyz - corner[0].xyz);
    hit = Hit(normalize(gl_ObjectToWorldEXT * vec4(normal, 0)), gl_HitTEXT, gl_InstanceID);
}
