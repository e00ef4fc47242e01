#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_ray_query : require
struct Vertex { vec3 position; vec3 normal; vec2 uv; vec4 tangent; vec4 color; };
struct Part { vec4 base_color; int base_color_texture; uint first_vertex; };
layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Vertices { Vertex vertices[]; };
layout(binding = 2) buffer Parts { Part parts[]; };
layout(binding = 3) uniform sampler2D textures[];

void main() {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, 1, 0xff, vec3(gl_LocalInvocationID.xy * 0.5, 5), 0, vec3(0, 0, -1), 99);
    rayQueryProceedEXT(query);
    if (rayQueryGetIntersectionTypeEXT(query, true) == 0) return;
    Part part = parts[rayQueryGetIntersectionGeometryIndexEXT(query, true)];
    if (part.base_color_texture < 0) return;
    vec2 uv = vertices[part.first_vertex].uv;
    vertices[part.first_vertex].color = textureLod(textures[nonuniformEXT(part.base_color_texture)], uv, 0);
}
