#version 460
#extension GL_EXT_ray_query : require

layout(local_size_x = 4, local_size_y = 4) in;
layout(set = 0, binding = 0) uniform accelerationStructureEXT scene;
layout(set = 0, binding = 1) buffer Results { uint results[]; };
layout(set = 0, binding = 2) uniform Frame { uint bias; uint element; } frame;
layout(push_constant) uniform Pushed { uint bias; } pushed;

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    vec3 origin = vec3(vec2(pixel) + 0.25, 0.0);
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsNoneEXT, 0xff, origin, 0.0, vec3(0.0, 0.0, 1.0), 100.0);
    while (rayQueryProceedEXT(query)) {}

    uint payload = 7;
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionTriangleEXT) {
        payload = 100 * uint(round(rayQueryGetIntersectionTEXT(query, true)))
            + 10 * rayQueryGetIntersectionInstanceIdEXT(query, true)
            + rayQueryGetIntersectionPrimitiveIndexEXT(query, true);
    }
    uint width = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    results[pixel.y * width + pixel.x] += payload + pushed.bias + frame.bias;
}
