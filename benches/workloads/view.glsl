// What the shaders that draw the picture share.
#include "scene.glsl"

const vec3 EYE = vec3(2, 7, 11), SUN = vec3(-0.6, 0.64, 0.48);

layout(binding = 2, rgba32f) writeonly uniform image2D picture;

vec3 viewDirection(uvec2 pixel) {
    vec2 at = (vec2(pixel) + 0.5) / imageSize(picture) - 0.5;
    vec3 ahead = normalize(-EYE), right = normalize(cross(ahead, vec3(0, 1, 0)));
    return normalize(ahead + 0.8 * (at.x * right + at.y * cross(ahead, right)));
}

vec3 sky(vec3 direction) { return vec3(0.7, 0.8, 1) * (0.7 + 0.3 * direction.y); }

vec3 paint(uint sphere) { return 0.55 + 0.35 * cos(float(sphere) + vec3(0, 2, 4)); }

// A point just clear of a sphere, from which to trace on.
vec3 liftOff(vec3 point, uint sphere) {
    return spheres[sphere].xyz + normalize(point - spheres[sphere].xyz) * spheres[sphere].w * 1.02;
}

vec3 scatter(vec3 normal, inout uint seed) {
    seed = (seed ^ seed >> 15) * 0x2C1B3C6Du + 1;
    seed = (seed ^ seed >> 13) * 0x297A2D39u;
    vec2 random = unpackUnorm2x16(seed ^ seed >> 16);
    float height = 2 * random.x - 1, turn = radians(360) * random.y;
    return normalize(1.001 * normal + vec3(sqrt(1 - height * height) * vec2(cos(turn), sin(turn)), height));
}

// Each sampled pixel has two slots: one for its camera ray, and one for its latest ray.
void claim(uvec2 pixel, bool fromCamera, Probe probe) {
    uvec2 spacing = imageSize(picture) / PROBES_ACROSS, cell = pixel / spacing;
    if (cell * spacing != pixel) return;
    uint slot = 2 * (cell.y * PROBES_ACROSS + cell.x);
    if (fromCamera) probes[slot] = probe;
    probes[slot + 1] = probe;
}

Probe blockage(vec3 origin, vec3 direction, bool blocked) {
    return Probe(origin, blocked ? 0 : FAR, direction, blocked ? FAR - 1 : FAR);
}
