"""Expected bytes are worked out from the rules of std140 and std430."""

import struct
import tracemalloc

import numpy as np
import pytest
from common import SCENE, raygen

import spvray


def test_a_picture_is_rows_of_texels_of_channels():
    code = """layout(binding = 0, rgba8) uniform image2D picture;
        void main() { imageStore(picture, ivec2(gl_LaunchIDEXT), vec4(gl_LaunchIDEXT.xy, 7, 255) / 255); }"""
    job = raygen(code, [3, 2]).set("images.picture.size", [3, 2])
    picture = job.run()["picture"]
    assert (picture.shape, picture.dtype) == ((2, 3, 4), np.uint8)
    assert picture[1, 2].tolist() == [2, 1, 7, 255]

    swapped = job.set("images.picture.format", "B8G8R8A8_UNORM").session()
    swapped.run().check()
    np.testing.assert_allclose(swapped["picture"][1, 2], [2 / 255, 1 / 255, 7 / 255, 1], rtol=1e-6)
    with pytest.raises(spvray.InputError, match="takes only bytes"):
        swapped["picture"] = picture


def test_structs_have_the_shaders_offsets():
    code = """struct Light { vec3 at; float power; uint64_t id; };
        layout(binding = 0) buffer Lights { Light lights[]; };
        void main() { lights[X].power += lights[X].at.z; lights[X].id = 0xffffffffffffffffUL - X; }"""
    given = np.array([([1, 2, 3], 10), ([4, 5, 6], 20)], [("at", "f8", 3), ("power", "i4")])
    outputs = raygen(code, 2).buffer("Lights", given).run()
    lights = outputs["Lights"]
    assert lights["power"].tolist() == [13, 26]
    assert lights["id"].tolist() == [2**64 - 1, 2**64 - 2]
    assert [lights.dtype.fields[name][1] for name in ["at", "power", "id"]] == [0, 12, 16]
    assert outputs.raw("Lights")[32:48].tobytes() == struct.pack("<4f", 4, 5, 6, 26)
    assert outputs.value("Lights.lights[1]") == {"at": [4, 5, 6], "power": 26, "id": 2**64 - 2}


def test_padding_and_row_major_matrices_are_hidden():
    code = """layout(binding = 0, std140) buffer Block { mat3 turn; layout(row_major) mat2 flip; vec3 points[]; };
        void main() { points[X] = turn * points[X] + flip[1][0]; }"""
    session = raygen(code, 2).buffer("Block", np.array([[1, 0, 0], [0, 1, 0]])).session()
    block = session["Block"]
    block["turn"], block["flip"] = np.arange(9).reshape(3, 3), [[0, 0], [100, 0]]
    session["Block"] = block
    assert struct.unpack_from("<f", session.raw("Block"), 48 + 4) == (100,)
    session.run().check()
    assert session["Block"]["points"].tolist() == [[100, 101, 102], [103, 104, 105]]
    session.reset()
    assert session["Block"]["points"].tolist() == [[1, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros(3, np.uint32), r"has the shape \(4,\)"),
        (np.zeros(4, np.float32), "do not fit"),
        (np.full(4, -1), "do not fit"),
        (np.full(4, 2**32), "do not fit"),
        (bytes(17), "cannot write 17 bytes"),
    ],
)
def test_an_array_that_does_not_fit_changes_nothing(array, words):
    session = (
        raygen("layout(binding = 0) buffer B { uint b[]; }; void main() { b[0]++; }")
        .buffer("B", np.arange(4))
        .session()
    )
    with pytest.raises(spvray.InputError, match=words):
        session["B"] = array
    assert session["B"].tolist() == [0, 1, 2, 3]


def test_a_large_array_is_copied_only_into_the_engine_and_out_of_it():
    code = """struct Item { vec3 at; uint count; }; layout(binding = 0) buffer B { Item items[]; };
        void main() { items[0].count++; }"""
    items = np.zeros(1 << 20, [("at", "f4", 3), ("count", "u4")])
    job = raygen(code).buffer("B", items)
    # This sees what NumPy and Python allocate, and not the engine's own memory or the one copy that it hands over.
    tracemalloc.start()
    counted = job.run()["B"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counted["count"][:2].tolist() == [1, 0]
    assert peak < items.nbytes // 16


def test_a_scene_of_arrays_reaches_runs_small_tests_and_records():
    code = """layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(binding = 1) uniform sampler2D paint;
        layout(binding = 2) buffer Seen { float seen; };
        layout(location = 0) rayPayloadEXT float unused;
        void main() {
            traceRayEXT(scene, gl_RayFlagsSkipClosestHitShaderEXT, 0xff, 0, 0, 0,
                vec3(0.25, 0.75, 0), 0, vec3(0, 0, 1), 9, 0);
            seen = texelFetch(paint, ivec2(2, 1), 0).r;
        }"""
    job = (
        raygen(code)
        .mesh("square", [[0, 0, 2], [1, 0, 2], [1, 1, 2], [0, 1, 2]], [[0, 1, 2], [0, 2, 3]])
        .set("top_levels.scene.instances", "square")
        .image("paint", np.arange(6.0).reshape(2, 3))
        .set("buffers.Seen", {})
    )
    assert job.run()["Seen"] == 5
    hit = job.explain(0).rays[0].hit
    assert (hit.t, hit.primitive) == (2, 1)
    assert [
        hit and hit.primitive for hit in job.trace("scene").hits([([0.75, 0.25, 0], [0, 0, 1]), ([2, 2, 0], [0, 0, 1])])
    ] == [0, None]


def test_a_notebook_gets_pictures(tmp_path):
    outputs = spvray.Job.from_file(SCENE).run()
    outputs.image("picture").save(tmp_path / "picture.png")
    assert outputs.image("picture")._repr_png_() == (tmp_path / "picture.png").read_bytes()
    assert outputs._repr_html_().count("<img") == 1


def test_a_later_change_replaces_an_array():
    job = raygen("layout(binding = 0) buffer B { uint b[]; }; void main() { b[0]++; }").buffer("B", np.arange(3))
    assert job.set("buffers.B.value", [7, 8, 9]).run()["B"].tolist() == [8, 8, 9]
    assert job.set("buffers.B.address", 4096).run()["B"].tolist() == [1, 1, 2]


def test_bytes_are_not_taken_for_wider_channels():
    job = raygen("void main() {}").image("white", np.full((1, 1, 4), 255, np.uint8), format="R16G16B16A16_UNORM")
    with pytest.raises(spvray.InputError, match="stores channels of uint16, and is given uint8"):
        job.run()
