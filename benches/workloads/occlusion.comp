#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_ray_query : require
#include "view.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 4) uniform accelerationStructureEXT scene;

rayQueryEXT query;

bool hits(vec3 origin, vec3 direction, uint flags) {
    rayQueryInitializeEXT(query, scene, flags, 0xFF, origin, 0, direction, FAR);
    rayQueryProceedEXT(query);
    return rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    uint seed = pixel.y << 16 | pixel.x;
    vec3 direction = viewDirection(pixel), light = sky(direction);
    float t = hits(EYE, direction, 0) ? rayQueryGetIntersectionTEXT(query, true) : FAR;
    claim(pixel, true, Probe(EYE, t, direction, t));
    if (t < FAR) {
        uint sphere = rayQueryGetIntersectionInstanceIdEXT(query, true);
        vec3 point = liftOff(EYE + t * direction, sphere), normal = normalize(point - spheres[sphere].xyz);
        light = vec3(0);
        for (int ray = 0; ray < 6; ray++) {
            direction = scatter(normal, seed);
            bool blocked = hits(point, direction, gl_RayFlagsTerminateOnFirstHitEXT);
            claim(pixel, false, blockage(point, direction, blocked));
            if (!blocked) light += sky(direction) / 6;
        }
    }
    imageStore(picture, ivec2(pixel), vec4(light, 1));
}
