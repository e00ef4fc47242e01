#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_GOOGLE_include_directive : require

#include "../common/surface.glsl"

layout(location = 0) rayPayloadInEXT Surface surface;

void main() {
    vec2 at = (gl_WorldRayOriginEXT + gl_HitTEXT * gl_WorldRayDirectionEXT).xz;
    // Wind ripples tilt the normal, and fade before they get finer than a pixel.
    float phase = 19.0 * at.y + 7.0 * at.x + 2.5 * sin(2.1 * at.x + sin(1.3 * at.y)) + 1.2 * sin(4.7 * at.x - 2.0 * at.y);
    float slope = 0.24 * exp(-0.12 * gl_HitTEXT) * sin(phase)
        + 0.1 * exp(-0.04 * gl_HitTEXT) * sin(0.7 * at.y + 1.5 * sin(0.3 * at.x));
    surface = matte(gl_HitTEXT, normalize(vec3(0.4 * slope, 1.0, slope)), vec3(0.6, 0.4, 0.21));
}
