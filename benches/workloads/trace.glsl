#include "hit.glsl"
#include "view.glsl"

layout(binding = 4) uniform accelerationStructureEXT scene;
layout(location = 0) rayPayloadEXT Hit hit;

void trace(vec3 origin, vec3 direction, uint flags) {
    hit = Hit(vec3(0), 0, 0);
    traceRayEXT(scene, flags, 0xFF, 0, 0, 0, origin, 0, direction, FAR, 0);
}
