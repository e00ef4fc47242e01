#version 460
// Stores the first word of each buffer again, which makes it an output.
layout(binding = 0) buffer Kept { uint words[]; } kept[COUNT];

void main() {
    for (int i = 0; i < COUNT; i++) kept[i].words[0] += 0;
}
