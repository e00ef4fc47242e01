// Well-spread random numbers, and directions made of them.

const float PI = 3.14159265;

uint hash(uint x) {
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

// Sample `index` of a pixel's `count`, which is a power of two.
struct Sequence {
    uint index;
    uint count;
    uint seed;
};

Sequence sequence(uvec2 pixel, uint index, uint count) {
    return Sequence(index, count, hash(pixel.x + hash(pixel.y + 1u)));
}

// A point in the unit square. A pixel's samples share out a golden-ratio lattice, which each call shuffles and shifts anew.
vec2 next(inout Sequence s) {
    s.seed = hash(s.seed + 1u);
    uint last = s.count - 1u;
    uint point = ((s.index ^ s.seed) * (s.seed >> 8 | 1u)) & last;
    point = ((point ^ point >> 2) * (s.seed >> 16 | 1u)) & last;
    uint shift = hash(s.seed);
    uvec2 fixed_point = point * uvec2(0xffffffffu / s.count + 1u, 0x9e3779b9u) + uvec2(shift, shift << 16);
    return vec2(fixed_point >> 8) / 16777216.0;
}

// Within about `spread` radians of a unit axis. A spread of one weighs directions by their cosine to it.
vec3 around(vec3 axis, float spread, vec2 u) {
    vec3 side = normalize(cross(axis, abs(axis.x) < 0.6 ? vec3(1, 0, 0) : vec3(0, 1, 0)));
    vec2 disc = spread * sqrt(u.x) * vec2(cos(2.0 * PI * u.y), sin(2.0 * PI * u.y));
    return disc.x * side + disc.y * cross(axis, side) + sqrt(max(1.0 - dot(disc, disc), 0.0)) * axis;
}
