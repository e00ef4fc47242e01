#version 460
layout(binding = 0) uniform texture2D checks;
layout(binding = 1) uniform sampler colors[5];
layout(binding = 2) uniform texture2D depths;
layout(binding = 3) uniform samplerShadow shadows[8];
layout(binding = 4) uniform sampler2DArray photos;
layout(binding = 5) uniform sampler exact;
layout(binding = 6) uniform samplerBuffer ramp;
layout(binding = 7, rgba32f) uniform image2D picture;

void main() {
    int x = int(gl_WorkGroupID.x);
    vec2 at = vec2(0.6 * x - 1.1, 0.3);
    for (int i = 0; i < 5; i++) imageStore(picture, ivec2(x, i), textureLod(sampler2D(checks, colors[i]), at, 0.4 * x));
    for (int i = 0; i < 8; i++) {
        imageStore(picture, ivec2(x, 5 + i), vec4(textureLod(sampler2DShadow(depths, shadows[i]), vec3(0.5, 0.5, 0.25 * x), 0)));
    }
    imageStore(picture, ivec2(x, 13), textureLod(photos, vec3(at, x), 0));
    imageStore(picture, ivec2(x, 14), textureLod(sampler2D(depths, exact), at, 0));
    imageStore(picture, ivec2(x, 15), texelFetch(ramp, x));
}
