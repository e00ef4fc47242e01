// A lattice of spheres, and a sample of what rays found in it, for check.comp to judge.

const float FAR = 100.0;
const uint PROBES_ACROSS = 32;

// A claim that the first surface along a ray is between `near` and `far`. With no surface, it is at FAR.
struct Probe { vec3 origin; float near; vec3 direction; float far; };

layout(binding = 0) readonly buffer Spheres { vec4 spheres[]; };
layout(binding = 1) buffer Probes { Probe probes[]; };

bool isGlass(uint sphere) { return sphere % 5 != 0; }

// Where a ray of unit length enters a sphere, or FAR.
float entry(vec3 origin, vec3 direction, vec3 centre, float radius) {
    float along = dot(centre - origin, direction);
    vec3 aside = centre - origin - along * direction;
    float inside = radius * radius - dot(aside, aside);
    return inside > 0 && along > 0 ? along - sqrt(inside) : FAR;
}
