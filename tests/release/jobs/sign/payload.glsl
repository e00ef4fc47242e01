struct Payload {
    vec3 colour;
    float distance;
};
