#version 460
layout(location = 2) flat in uint start;
layout(location = 0) out uint doubled;

void main() {
    doubled = 2 * start;
}
