#!/usr/bin/env bash
# The shared ray cases give their results when each trace is a hit object that is traced and then executed.
set -euo pipefail

scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
for dialect in EXT NV; do
    ray='scene, flags, mask, offset, stride, miss, origin, near, direction, far'
    glsl="#extension GL_${dialect}_shader_invocation_reorder : require\n#define traceRayEXT($ray, payload) do { \
hitObject$dialect held; hitObjectTraceRay$dialect(held, $ray, payload); hitObjectExecuteShader$dialect(held, payload); \
} while (false)"
    for case in "$SHARED"/cases/rays/*.amber; do
        sed --regexp-extended \
            -e "s/^#extension GL_EXT_ray_tracing : require/&\n$glsl/" \
            -e "s/^OpCapability RayTracingKHR/&\nOpCapability ShaderInvocationReorder$dialect/" \
            -e "s/^%void = OpTypeVoid/&\n%Held = OpTypeHitObject$dialect\n%ToHeld = OpTypePointer Private %Held\n%held = OpVariable %ToHeld Private/" \
            -e "s/^OpTraceRayKHR (.*) (%\w+)$/OpHitObjectTraceRay$dialect %held \1 \2\nOpHitObjectExecuteShader$dialect %held \2/" \
            "$case" >"$scratch/$dialect-${case##*/}"
        "$SPVRAY" freeze "$scratch/$dialect-${case##*/}" --out "$scratch/frozen" >/dev/null
        for module in "$scratch"/frozen/shaders/*.spv; do
            spirv-dis "$module" | awk '/OpTraceRayKHR/ { print "left as it was:" $0; exit 1 }'
        done
        rm -r "$scratch/frozen"
    done
done
"$SPVRAY" test --checks all "$scratch"
