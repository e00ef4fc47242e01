#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_GOOGLE_include_directive : require

#include "../common/mesh.glsl"
#include "../common/surface.glsl"

layout(shaderRecordEXT) buffer Mesh { Vertices vertices; Indices indices; };
layout(location = 0) rayPayloadInEXT Surface surface;

void main() {
    uvec3 corner = corners(indices);
    float ring = fract(34.0 * hit_uv(vertices, corner).y);
    surface = matte(gl_HitTEXT, hit_normal(vertices, corner), mix(vec3(0.42, 0.28, 0.15), vec3(0.14, 0.08, 0.04), ring * ring));
}
