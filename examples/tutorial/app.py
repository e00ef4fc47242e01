"""A small Vulkan program with a fault, for `docs/tutorial.md`. It draws `glass.slang` into `glass.png`."""

import numpy as np
import slangpy as spy  # type: ignore[import-untyped]

SIZE = 128
CORNERS = [[-2, -1.2, -1.1], [2, -1.2, -1.1], [0, 2, -3.5]]


def build(device: spy.Device, kind: spy.AccelerationStructureKind, source: object) -> spy.AccelerationStructure:
    desc = spy.AccelerationStructureBuildDesc({"inputs": [source]})
    sizes = device.get_acceleration_structure_sizes(desc)
    structure = device.create_acceleration_structure(kind=kind, size=sizes.acceleration_structure_size, label=kind.name)
    scratch = device.create_buffer(size=sizes.scratch_size, usage=spy.BufferUsage.unordered_access)
    encoder = device.create_command_encoder()
    encoder.build_acceleration_structure(desc, structure, None, scratch)
    device.submit_command_buffer(encoder.finish())
    device.wait()
    return structure


def main() -> None:
    options = {"include_paths": ["."], "debug_info": spy.SlangDebugInfoLevel.standard}
    options["optimization"] = spy.SlangOptimizationLevel.none
    device = spy.Device(type=spy.DeviceType.vulkan, enable_hot_reload=False, compiler_options=options)

    corners = np.array(CORNERS, np.float32)
    vertices = device.create_buffer(data=corners, usage=spy.BufferUsage.acceleration_structure_build_input)
    triangle = {"vertex_buffers": [vertices], "vertex_format": spy.Format.rgb32_float, "vertex_count": 3}
    triangle |= {"vertex_stride": 12, "flags": spy.AccelerationStructureGeometryFlags.opaque}
    source = spy.AccelerationStructureBuildInputTriangles(triangle)
    pane = build(device, spy.AccelerationStructureKind.bottom_level, source)
    instances = device.create_acceleration_structure_instance_list(1)
    instances.write(
        0, {"transform": spy.float3x4.identity(), "instance_mask": 0xFF, "acceleration_structure": pane.handle}
    )
    scene = build(device, spy.AccelerationStructureKind.top_level, instances.build_input_instances())

    program = device.load_program("glass.slang", ["camera", "sky", "glass"])
    group = spy.HitGroupDesc("pane", closest_hit_entry_point="glass")
    pipeline = device.create_ray_tracing_pipeline(program, [group], max_recursion=1, max_ray_payload_size=4)
    table = device.create_shader_table(program, ["camera"], ["sky"], ["pane"])
    usage = spy.TextureUsage.unordered_access
    picture = device.create_texture(
        format=spy.Format.rgba32_float, width=SIZE, height=SIZE, usage=usage, label="picture"
    )

    encoder = device.create_command_encoder()
    with encoder.begin_ray_tracing_pass() as rays:
        variables = spy.ShaderCursor(rays.bind_pipeline(pipeline, table))
        variables["scene"], variables["picture"] = scene, picture
        rays.dispatch_rays(0, [SIZE, SIZE, 1])
    device.submit_command_buffer(encoder.finish())
    picture.to_bitmap().convert(component_type=spy.Bitmap.ComponentType.uint8, srgb_gamma=True).write("glass.png")
    device.close()


if __name__ == "__main__":
    main()
