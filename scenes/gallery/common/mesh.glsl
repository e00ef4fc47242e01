// Indexed triangles, reached by address.

#extension GL_EXT_buffer_reference : require

struct Vertex {
    vec3 position;
    vec3 normal;
    vec2 uv;
};

layout(buffer_reference, std430) buffer Vertices { Vertex at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Indices { uint at[]; };

hitAttributeEXT vec2 barycentrics;

// The indices of the triangle that was hit.
uvec3 corners(Indices indices) {
    int first = 3 * gl_PrimitiveID;
    return uvec3(indices.at[first], indices.at[first + 1], indices.at[first + 2]);
}

vec3 weights() {
    return vec3(1.0 - barycentrics.x - barycentrics.y, barycentrics);
}

vec2 hit_uv(Vertices vertices, uvec3 corner) {
    return mat3x2(vertices.at[corner.x].uv, vertices.at[corner.y].uv, vertices.at[corner.z].uv) * weights();
}

// In world space.
vec3 hit_normal(Vertices vertices, uvec3 corner) {
    vec3 normal = mat3(vertices.at[corner.x].normal, vertices.at[corner.y].normal, vertices.at[corner.z].normal) * weights();
    return normalize(normal * mat3(gl_WorldToObjectEXT));
}
