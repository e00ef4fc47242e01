#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_GOOGLE_include_directive : require

#include "../common/surface.glsl"

layout(location = 0) rayPayloadInEXT Surface surface;
hitAttributeEXT vec3 normal;

void main() {
    surface = matte(gl_HitTEXT, normalize(normal), vec3(0));
    surface.specular = vec3(0.92);
}
