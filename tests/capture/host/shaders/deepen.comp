#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 1) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Vertices { float coordinates[]; };
layout(push_constant) uniform Pushed { Vertices vertices; };

void main() {
    vertices.coordinates[3 * gl_GlobalInvocationID.x + 2] += 2.0;
}
