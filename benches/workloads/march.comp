#version 460
#extension GL_GOOGLE_include_directive : require
// The same lattice as a distance field, with ripples that stay within the check's shell.
#include "view.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

float field(vec3 point) {
    vec4 first = spheres[0], last = spheres[spheres.length() - 1];
    vec3 offset = point - clamp(first.xyz + roundEven(point - first.xyz), first.xyz, last.xyz);
    return length(offset) - first.w + 0.015 + 0.01 * sin(30 * offset.x) * sin(30 * offset.z);
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    vec3 direction = viewDirection(pixel), colour = sky(direction);
    float t = 0;
    while (t < FAR) {
        vec3 point = EYE + t * direction;
        float gap = field(point);
        if (gap < 0.002) {
            mat3 nudge = mat3(0.005);
            vec3 slope = vec3(field(point + nudge[0]), field(point + nudge[1]), field(point + nudge[2])) - gap;
            colour = vec3(0.9, 0.6, 0.3) * (0.15 + max(dot(normalize(slope), SUN), 0));
            break;
        }
        t = min(t + 0.7 * gap, FAR);
    }
    claim(pixel, true, Probe(EYE, t, direction, t));
    imageStore(picture, ivec2(pixel), vec4(colour, 1));
}
