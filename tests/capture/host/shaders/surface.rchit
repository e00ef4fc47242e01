#version 460
#extension GL_EXT_ray_tracing : require

layout(location = 0) rayPayloadInEXT uint payload;

void main() {
    payload = 100 * uint(round(gl_HitTEXT)) + 10 * gl_InstanceID + gl_PrimitiveID;
}
