#version 460
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT float carried;
layout(location = 0) callableDataEXT float amount;
hitAttributeEXT vec2 mark;

void main() {
    amount = gl_HitTEXT + mark.y;
    executeCallableEXT(0, 0);
    carried += amount;
}
