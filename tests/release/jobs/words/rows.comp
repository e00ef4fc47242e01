#version 460
#extension GL_EXT_buffer_reference : require
struct Triangle { uvec3 indices; vec3 positions[3]; uint geometry; uint material; };
struct Material {
    vec4 base_color; vec3 emission; float metallic; float roughness; float alpha_cutoff;
    int base_color_texture; int emission_texture; int metallic_roughness_texture; int normal_texture; int occlusion_texture;
};
struct Geometry { uint first_vertex; uint vertex_count; uint first_index; uint first_triangle; uint triangle_count; uint material; };
struct Vertex { vec3 position; vec3 normal; vec2 uv; vec4 tangent; vec4 color; };
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint word; };
layout(binding = 0) buffer Rows { bool done; Vertex vertex; };
layout(buffer_reference) buffer Triangles { Triangle all[]; };
layout(buffer_reference) buffer Materials { Material all[]; };
layout(buffer_reference) buffer Geometries { Geometry all[]; };
layout(buffer_reference) buffer Vertices { Vertex all[]; };
layout(binding = 1) buffer Links { Word linked; };
layout(push_constant) uniform Push { Word pushed; Triangles triangles; Materials materials; Geometries geometries; Vertices vertices; };

void main() {
    done = true;
    linked.word += pushed.word;
}
