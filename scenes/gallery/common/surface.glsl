// What a ray found: the payload at location 0.

struct Surface {
    float distance;      // negative for a miss
    vec3 normal;         // of unit length, on either side
    vec3 diffuse;
    vec3 specular;       // the mirror reflectance head on; zero for a matte surface
    vec3 translucency;   // the diffuse light that passes through
    vec3 emission;
};

Surface matte(float distance, vec3 normal, vec3 diffuse) {
    return Surface(distance, normal, diffuse, vec3(0), vec3(0), vec3(0));
}
