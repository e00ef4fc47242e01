#version 460
layout(binding = 0) uniform sampler2DArray picture;
layout(binding = 1) buffer Texels { vec4 texels[2]; };

void main() {
    texels[0] = textureLod(picture, vec3(0.9, 0.9, 1), 0.5);
    texels[1] = textureGather(picture, vec3(0));
}
