#extension GL_EXT_ray_tracing : require
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, buffer_reference_align = 4) buffer Number { float value; };
layout(shaderRecordEXT) buffer Record { Number recorded; };
layout(push_constant) uniform Push { Number pushed; };
layout(binding = 0) uniform accelerationStructureEXT scene;
