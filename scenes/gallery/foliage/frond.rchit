#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_GOOGLE_include_directive : require

#include "../common/mesh.glsl"
#include "../common/surface.glsl"

layout(shaderRecordEXT) buffer Mesh { Vertices vertices; Indices indices; };
layout(location = 0) rayPayloadInEXT Surface surface;

void main() {
    uvec3 corner = corners(indices);
    vec2 uv = hit_uv(vertices, corner);
    vec3 green = gl_InstanceCustomIndexEXT == 0 ? vec3(0.03, 0.1, 0.02) : vec3(0.03, 0.14, 0.04);
    vec3 color = mix(green, vec3(0.15, 0.22, 0.025), uv.y * uv.y * 0.7 + 0.4 * abs(uv.x - 0.5));
    surface = matte(gl_HitTEXT, hit_normal(vertices, corner), color);
    surface.translucency = color * vec3(1.5, 1.4, 0.5);
}
