struct Hit { vec3 normal; float t; uint sphere; };
