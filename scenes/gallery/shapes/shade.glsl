#include "../common/surface.glsl"
#include "material.glsl"

layout(location = 0) rayPayloadInEXT Surface surface;
layout(location = 0) callableDataEXT Material material;

void shade(vec3 point, vec3 normal) {
    material = Material(point, vec3(0), vec3(0));
    executeCallableEXT(gl_InstanceCustomIndexEXT, 0);
    surface = matte(gl_HitTEXT, normal, material.diffuse);
    surface.specular = material.specular;
}
