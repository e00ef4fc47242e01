// From pixels to rays, and from light to pixels.

layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1, rgba8) uniform writeonly image2D picture;
layout(binding = 2) uniform Camera {
    mat4 view_inverse;
    mat4 projection_inverse;
} camera;

vec3 camera_origin() {
    return camera.view_inverse[3].xyz;
}

vec3 camera_direction(vec2 pixel) {
    vec2 clip = 2.0 * pixel / vec2(imageSize(picture)) - 1.0;
    vec3 in_view = (camera.projection_inverse * vec4(clip, 0.0, 1.0)).xyz;
    return normalize(mat3(camera.view_inverse) * in_view);
}

// Rolls highlights off towards white, as film does. Samples are averaged after this, so that bright edges stay smooth.
vec3 expose(vec3 light) {
    vec3 curve = light * (light + 0.25);
    return curve / (curve + 0.22 * light + 0.22);
}

void show(uvec2 pixel, vec3 exposed) {
    vec3 srgb = mix(12.92 * exposed, 1.055 * pow(max(exposed, 0.001), vec3(1.0 / 2.4)) - 0.055, step(0.0031308, exposed));
    imageStore(picture, ivec2(pixel), vec4(srgb, 1.0));
}
