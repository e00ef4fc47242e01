#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_ray_tracing_position_fetch : require
#extension GL_GOOGLE_include_directive : require

#include "../common/surface.glsl"

layout(location = 0) rayPayloadInEXT Surface surface;

const vec3 COLORS[6] = {
    vec3(0.7, 0.04, 0.03), vec3(0.8, 0.5, 0.02), vec3(0.03, 0.35, 0.1), vec3(0.03, 0.12, 0.6), vec3(0.75), vec3(0.2, 0.1, 0.04),
};

// A custom index of 0 gives each triangle a colour of its own.
void main() {
    vec3 corners[3] = gl_HitTriangleVertexPositionsEXT;
    vec3 normal = cross(corners[1] - corners[0], corners[2] - corners[0]) * mat3(gl_WorldToObjectEXT);
    int color = gl_InstanceCustomIndexEXT == 0 ? gl_PrimitiveID % 4 : gl_InstanceCustomIndexEXT;
    surface = matte(gl_HitTEXT, normalize(normal), COLORS[color]);
}
