#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_nonuniform_qualifier : require

#include "../common/mesh.glsl"
#include "../common/surface.glsl"

struct Geometry {
    Vertices vertices;
    Indices indices;
    uint material;
};

struct Material {
    vec4 base_color;
    vec3 emission;
    float metallic;
    float roughness;
    int base_color_texture;
    int emission_texture;
};

layout(binding = 4) readonly buffer Geometries { Geometry geometries[]; };
layout(binding = 5) readonly buffer Materials { Material materials[]; };
layout(binding = 6) uniform sampler2D textures[];

layout(location = 0) rayPayloadInEXT Surface surface;

// About the angle between the rays of one pixel.
const float RAY_SPREAD = 0.0004;

// The width of the ray where it hits, in texture coordinates.
float footprint(Vertices vertices, uvec3 corner) {
    Vertex a = vertices.at[corner.x], b = vertices.at[corner.y], c = vertices.at[corner.z];
    float area = length(cross(b.position - a.position, c.position - a.position));
    float uv_area = abs(determinant(mat2(b.uv - a.uv, c.uv - a.uv)));
    return RAY_SPREAD * gl_HitTEXT * sqrt(uv_area / max(area, 1e-12));
}

vec3 texel(int index, vec2 uv, float width) {
    if (index < 0) {
        return vec3(1);
    }
    float texels = width * float(textureSize(textures[nonuniformEXT(index)], 0).x);
    return textureLod(textures[nonuniformEXT(index)], uv, log2(max(texels, 1.0))).rgb;
}

void main() {
    Geometry geometry = geometries[gl_GeometryIndexEXT];
    Material material = materials[geometry.material];
    uvec3 corner = corners(geometry.indices);
    vec2 uv = hit_uv(geometry.vertices, corner);
    float width = footprint(geometry.vertices, corner);

    // There are no blurred reflections, so a rough surface just mirrors less.
    vec3 color = material.base_color.rgb * texel(material.base_color_texture, uv, width);
    float polish = 1.0 - material.roughness;
    surface = matte(gl_HitTEXT, hit_normal(geometry.vertices, corner), color * (1.0 - material.metallic * polish));
    surface.specular = polish * mix(vec3(0.05), color, material.metallic);
    surface.emission = material.emission * texel(material.emission_texture, uv, width);
}
