#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_GOOGLE_include_directive : require

#include "surface.glsl"

layout(location = 0) rayPayloadInEXT Surface surface;

void main() {
    surface = matte(-1.0, vec3(0, 1, 0), vec3(0));
}
