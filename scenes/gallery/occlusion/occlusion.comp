#version 460
#extension GL_EXT_ray_query : require
#extension GL_GOOGLE_include_directive : require

#include "../common/camera.glsl"
#include "../common/sampling.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 3) readonly buffer Triangles { vec3 triangles[][3]; };

const uint SAMPLES = 4;  // for each pixel
const uint PROBES = 4;   // for each sample
const float REACH = 12.0;
const vec3 HAZE = vec3(0.55, 0.72, 0.8);

// The share of the sky that a point sees.
float openness(vec3 point, vec3 normal, uvec2 pixel, uint index) {
    float open = 0.0;
    for (uint probe = 0; probe < PROBES; probe++) {
        Sequence random = sequence(pixel + 4096u, index * PROBES + probe, SAMPLES * PROBES);
        vec3 direction = around(normal, 1.0, next(random));
        rayQueryEXT query;
        rayQueryInitializeEXT(query, scene, gl_RayFlagsTerminateOnFirstHitEXT, 0xff, point, 0.0, direction, REACH);
        while (rayQueryProceedEXT(query)) {}
        open += float(rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT);
    }
    return open / float(PROBES);
}

// Rock goes from dark where it is wet, through ochre, to chalk. Each column is a little different.
vec3 color(int instance, float top) {
    if (instance == 0) {
        return vec3(0.015, 0.13, 0.19);
    }
    float height = top + 2.0 * float(hash(uint(instance)) & 255u) / 255.0;
    vec3 low = mix(vec3(0.16, 0.22, 0.22), vec3(0.75, 0.4, 0.17), smoothstep(0.5, 4.5, height));
    return mix(low, vec3(0.95, 0.88, 0.76), smoothstep(4.0, 10.0, height));
}

// The colour under an open sky, and the openness.
vec4 shade(vec3 direction, uvec2 pixel, uint index) {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsNoneEXT, 0xff, camera_origin(), 0.0, direction, 1000.0);
    while (rayQueryProceedEXT(query)) {}
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) {
        return vec4(HAZE, 1);
    }
    vec3 corners[3] = triangles[rayQueryGetIntersectionPrimitiveIndexEXT(query, true)];
    mat3 to_object = mat3(rayQueryGetIntersectionWorldToObjectEXT(query, true));
    vec3 normal = normalize(cross(corners[1] - corners[0], corners[2] - corners[0]) * to_object);
    float distance = rayQueryGetIntersectionTEXT(query, true);
    vec3 point = camera_origin() + distance * direction + 0.005 * normal;

    float top = rayQueryGetIntersectionObjectToWorldEXT(query, true)[3].y;
    vec3 sky = vec3(1.05, 1.0, 1.0) - vec3(0.6, 0.45, 0.25) * normal.x;
    vec3 light = sky * color(rayQueryGetIntersectionInstanceIdEXT(query, true), top);
    return vec4(mix(light, HAZE, smoothstep(55.0, 190.0, distance)), openness(point, normal, pixel, index));
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    vec4 mean = vec4(0);
    for (uint index = 0; index < SAMPLES; index++) {
        Sequence random = sequence(pixel, index, SAMPLES);
        mean += shade(camera_direction(vec2(pixel) + next(random)), pixel, index) / float(SAMPLES);
    }
    show(pixel, expose(mean.rgb * mix(vec3(0.03, 0.04, 0.06), vec3(1), mean.a * sqrt(mean.a))));
}
