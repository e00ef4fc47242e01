#version 460
layout(location = 0) in vec2 at;
layout(location = 1) flat in uint start;
layout(location = 0) out vec2 doubled;

void main() {
    if (start == 9) discard;
    doubled = 2 * at + start + gl_FragCoord.xy;
}
