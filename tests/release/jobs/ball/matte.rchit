#version 460
#extension GL_EXT_ray_tracing : require
layout(binding = 2) uniform Params { vec3 sun; vec3 albedo; };
layout(location = 0) rayPayloadInEXT vec3 color;
hitAttributeEXT vec3 normal;

void main() {
    color = albedo * max(dot(normal, sun), 0.0);
}
