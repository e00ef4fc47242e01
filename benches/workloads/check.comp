#version 460
#extension GL_GOOGLE_include_directive : require
// Judges each probe by solving for every sphere. A surface must lie between its sphere and one SHELL smaller.
#include "scene.glsl"

layout(local_size_x = 64) in;
layout(constant_id = 0) const float SHELL = 0.002;
layout(constant_id = 1) const bool THROUGH_GLASS = false;
layout(binding = 3) buffer Verdict { uint right; };

void main() {
    Probe probe = probes[gl_GlobalInvocationID.x];
    float outer = FAR, inner = FAR;
    for (uint i = 0; i < spheres.length(); i++) {
        if (THROUGH_GLASS && isGlass(i)) continue;
        outer = min(outer, entry(probe.origin, probe.direction, spheres[i].xyz, spheres[i].w + 1e-4));
        inner = min(inner, entry(probe.origin, probe.direction, spheres[i].xyz, spheres[i].w - SHELL));
    }
    bool written = probe.direction != vec3(0);
    if (written && outer <= probe.far && probe.near <= inner) atomicAdd(right, 1);
}
