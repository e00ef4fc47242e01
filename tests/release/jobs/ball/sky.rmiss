#version 460
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT vec3 color;

void main() {
    float height = max(gl_WorldRayDirectionEXT.y, 0.0);
    color = mix(vec3(0.6, 0.8, 1.0), vec3(0.2, 0.4, 1.0), height);
}
