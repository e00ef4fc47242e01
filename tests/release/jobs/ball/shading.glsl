// Schlick's approximation of the share of light that a surface reflects.
float fresnel(float cosine, float ior) {
    float head_on = (ior - 1.0) / (ior + 1.0);
    head_on *= head_on;
    float grazing = 1.0 - cosine;
    return head_on + (1.0 - head_on) * pow(grazing, 5.0);
}

// Where a ray enters the unit sphere. `direction` has length 1.
bool enter_sphere(vec3 origin, vec3 direction, out float t) {
    float middle = -dot(origin, direction);
    float half_chord_squared = 1.0 - dot(origin, origin) + middle * middle;
    if (half_chord_squared < 0.0) return false;
    t = middle - sqrt(half_chord_squared);
    return true;
}
