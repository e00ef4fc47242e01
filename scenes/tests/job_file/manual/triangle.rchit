#version 460
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT vec3 color;
hitAttributeEXT vec2 weights;

void main() {
    color = vec3(1.0 - weights.x - weights.y, weights);
}
