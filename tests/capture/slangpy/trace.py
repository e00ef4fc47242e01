"""A slangpy client: traces two instances of a triangle by a pipeline, then by a ray query, and checks both."""

from pathlib import Path

import numpy as np
import slangpy as spy  # type: ignore[import-untyped]
from numpy.typing import NDArray

SIZE = 64
LEG = 40.0
# Custom index and translation. The far one is partly hidden, and no ray passes through an edge.
INSTANCES = [(7, (2.25, 3.125, 5.0)), (9, (14.125, 12.25, 8.0))]


def build(
    device: spy.Device, kind: spy.AccelerationStructureKind, source: object, label: str
) -> spy.AccelerationStructure:
    desc = spy.AccelerationStructureBuildDesc({"inputs": [source]})
    sizes = device.get_acceleration_structure_sizes(desc)
    structure = device.create_acceleration_structure(kind=kind, size=sizes.acceleration_structure_size, label=label)
    scratch = device.create_buffer(size=sizes.scratch_size, usage=spy.BufferUsage.unordered_access)
    encoder = device.create_command_encoder()
    encoder.build_acceleration_structure(desc, structure, None, scratch)
    device.submit_command_buffer(encoder.finish())
    device.wait()
    return structure


def build_triangle(device: spy.Device) -> spy.AccelerationStructure:
    corners = np.array([0, 0, 0, LEG, 0, 0, 0, LEG, 0], dtype=np.float32)
    vertices = device.create_buffer(data=corners, usage=spy.BufferUsage.acceleration_structure_build_input)
    source = spy.AccelerationStructureBuildInputTriangles()
    source.vertex_buffers = [vertices]
    source.vertex_format = spy.Format.rgb32_float
    source.vertex_count = 3
    source.vertex_stride = 12
    source.flags = spy.AccelerationStructureGeometryFlags.opaque
    return build(device, spy.AccelerationStructureKind.bottom_level, source, "triangle")


def build_scene(device: spy.Device, triangle: spy.AccelerationStructure) -> spy.AccelerationStructure:
    instances = device.create_acceleration_structure_instance_list(len(INSTANCES))
    for slot, (index, (x, y, z)) in enumerate(INSTANCES):
        instance = spy.AccelerationStructureInstanceDesc()
        instance.transform = spy.float3x4([1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, z])
        instance.instance_id = index
        instance.instance_mask = 0xFF
        instance.acceleration_structure = triangle.handle
        instances.write(slot, instance)
    return build(device, spy.AccelerationStructureKind.top_level, instances.build_input_instances(), "scene")


def by_pipeline(device: spy.Device, scene: spy.AccelerationStructure) -> NDArray[np.float32]:
    program = device.load_program("scene.slang", ["generate", "miss", "hit"])
    group = spy.HitGroupDesc("surface", closest_hit_entry_point="hit")
    pipeline = device.create_ray_tracing_pipeline(program, [group], max_recursion=1, max_ray_payload_size=16)
    table = device.create_shader_table(program, ["generate"], ["miss"], ["surface"])
    image = device.create_texture(
        format=spy.Format.rgba32_float, width=SIZE, height=SIZE, usage=spy.TextureUsage.unordered_access, label="image"
    )
    encoder = device.create_command_encoder()
    with encoder.begin_ray_tracing_pass() as rays:
        variables = spy.ShaderCursor(rays.bind_pipeline(pipeline, table))
        variables["scene"] = scene
        variables["image"] = image
        rays.dispatch_rays(0, [SIZE, SIZE, 1])
    device.submit_command_buffer(encoder.finish())
    return np.asarray(image.to_numpy(), dtype=np.float32)


def by_query(device: spy.Device, scene: spy.AccelerationStructure) -> NDArray[np.float32]:
    kernel = device.create_compute_kernel(device.load_program("scene.slang", ["query"]))
    answers = device.create_buffer(size=SIZE * SIZE * 16, usage=spy.BufferUsage.unordered_access, label="answers")
    kernel.dispatch([SIZE, SIZE, 1], vars={"scene": scene, "answers": answers})
    return np.frombuffer(answers.to_numpy(), dtype=np.float32).reshape(SIZE, SIZE, 4)


def expected() -> NDArray[np.float32]:
    answers = np.full((SIZE, SIZE, 4), (-1, 0, 0, 0), dtype=np.float32)
    for index, (x, y, z) in reversed(INSTANCES):  # The nearer one last.
        for row, column in np.ndindex(SIZE, SIZE):
            u, v = (column + 0.5 - x) / LEG, (row + 0.5 - y) / LEG
            if u > 0 and v > 0 and u + v < 1:
                answers[row, column] = (index, z, u, v)
    return answers


def main() -> None:
    device = spy.Device(
        type=spy.DeviceType.vulkan,
        enable_hot_reload=False,
        compiler_options={"include_paths": [Path(__file__).resolve().parent]},
    )
    triangle = build_triangle(device)
    scene = build_scene(device, triangle)
    wanted = expected()
    assert set(wanted[..., 0].flat) == {-1, 7, 9}
    np.testing.assert_allclose(by_pipeline(device, scene), wanted, atol=1e-5, err_msg="pipeline")
    np.testing.assert_allclose(by_query(device, scene), wanted, atol=1e-5, err_msg="ray query")
    device.close()
    print("the pipeline and the ray query are both right")


if __name__ == "__main__":
    main()
