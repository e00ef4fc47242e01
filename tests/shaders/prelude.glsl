#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_ray_query : require
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require

layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Result { float result[]; };
layout(binding = 2) buffer Checks { uint failed_line; uint checked; uint zero; };

#define X gl_LaunchIDEXT.x
#define ID gl_GlobalInvocationID.x
#define ORIGIN vec3(X + 0.5, 0, 0)
#define FORWARD vec3(0, 0, 1)
#define TRACE traceRayEXT(scene, 0, 0xff, 0, 0, 0, ORIGIN, 0, FORWARD, 9, 0)
#define START(query) rayQueryInitializeEXT(query, scene, 0, 0xff, ORIGIN, 0, FORWARD, 9)

#define CHECK(holds) { atomicMax(checked, 1); if (!(holds)) atomicMax(failed_line, __LINE__); }

// Numbers that no compiler can fold.
#define U(value) (uint(value) + zero)
#define I(value) int(U(value))
#define F(value) uintBitsToFloat(U(floatBitsToUint(value)))
