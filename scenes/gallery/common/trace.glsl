// Tracing from a ray-generation shader. The miss table must hold nothing.rmiss, then unblocked.rmiss.

#include "surface.glsl"

// Where the hit records of shadow rays start. They need their own if any-hit shaders run, since their payload differs.
#ifndef SHADOW_RECORDS
#define SHADOW_RECORDS 0
#endif

layout(location = 0) rayPayloadEXT Surface surface;
layout(location = 1) rayPayloadEXT bool blocked;

const float FAR = 1000.0;
const float LIFT = 0.002;  // how far off a surface the next ray starts

// Fills `surface`, with its normal turned towards the ray. False for a miss.
bool trace(vec3 origin, vec3 direction) {
    traceRayEXT(scene, gl_RayFlagsNoneEXT, 0xff, 0, 0, 0, origin, 0.0, direction, FAR, 0);
    surface.normal = faceforward(surface.normal, direction, surface.normal);
    return surface.distance >= 0.0;
}

bool is_clear(vec3 origin, vec3 direction, float reach) {
    blocked = true;
    uint flags = gl_RayFlagsTerminateOnFirstHitEXT | gl_RayFlagsSkipClosestHitShaderEXT;
    traceRayEXT(scene, flags, 0xff, SHADOW_RECORDS, 0, 1, origin, 0.0, direction, reach, 1);
    return !blocked;
}

// Schlick's approximation of the mirror reflectance of `surface`.
vec3 fresnel(vec3 direction) {
    float grazing = clamp(1.0 + dot(direction, surface.normal), 0.0, 1.0);
    float squared = grazing * grazing;
    return surface.specular == vec3(0) ? vec3(0) : mix(surface.specular, vec3(1), squared * squared * grazing);
}
