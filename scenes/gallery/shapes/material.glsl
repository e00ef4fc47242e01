// What a material is asked, and what it answers.

struct Material {
    vec3 point;  // given
    vec3 diffuse;
    vec3 specular;
};
