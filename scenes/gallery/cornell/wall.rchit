#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_GOOGLE_include_directive : require

#include "../common/surface.glsl"

struct Triangle {
    vec3 positions[3];
    uint material;
};

struct Material {
    vec4 base_color;
    vec3 emission;
};

layout(binding = 5) readonly buffer Triangles { Triangle triangles[]; };
layout(binding = 6) readonly buffer Materials { Material materials[]; };
layout(binding = 7) readonly buffer Geometries { uint first_triangles[]; };

layout(location = 0) rayPayloadInEXT Surface surface;

void main() {
    Triangle triangle = triangles[first_triangles[gl_GeometryIndexEXT] + gl_PrimitiveID];
    vec3 normal = cross(triangle.positions[1] - triangle.positions[0], triangle.positions[2] - triangle.positions[0]);
    surface = matte(gl_HitTEXT, normalize(normal), materials[triangle.material].base_color.rgb);
    surface.emission = materials[triangle.material].emission;
}
