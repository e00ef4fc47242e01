//! A right dump of each kind of resource, corrupted in many ways. Every one must fail.

use std::ops::Range;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use spvray_job::Format;

use crate::Folder;

const SIDE: usize = 32;
const LAYER: usize = SIDE * SIDE;

/// Neighbouring elements differ, and no channel is near 0 or 1.
const SHADER: &str = "
    layout(local_size_x = 8, local_size_y = 8) in;
    layout(binding = 0, rgba8) uniform image2DArray bytes;
    layout(binding = 1, rgba16f) uniform image3D halves;
    layout(binding = 2, rgba32f) uniform image2DArray floats;
    layout(binding = 3, rgba16ui) uniform uimage2DArray wholes;
    layout(binding = 4, rgba32f) uniform imageBuffer texels;
    layout(binding = 5) buffer vectors { vec4 vector[]; };
    layout(binding = 6) buffer counts { uvec4 count[]; };
    layout(binding = 7) buffer packs { uvec2 pack[]; };
    layout(binding = 8) buffer colours { uint colour[]; };
    void main() {
        ivec3 at = ivec3(gl_GlobalInvocationID);
        int index = (at.z * 32 + at.y) * 32 + at.x;
        vec4 value = 0.5 + 0.25 * sin(0.09 * vec4(at.x, at.y, at.x - at.y, 9 * at.z) + vec4(0.1, -0.2, 0, 0.3));
        imageStore(bytes, at, value);
        imageStore(halves, at, value);
        imageStore(floats, at, value);
        imageStore(wholes, at, uvec4(1000 + 7 * at, 1000 + index));
        imageStore(texels, index, value);
        vector[index] = value;
        count[index] = uvec4(1000 + 7 * at, 1000 + index);
        pack[index] = uvec2(packHalf2x16(value.xy), packHalf2x16(value.zw));
        colour[index] = packUnorm4x8(value);
    }";

const JOB: &str = "version = 1
    shaders.it = 'it.comp.spv'
    images.bytes = { size = [32, 32], layers = 2 }
    images.halves.size = [32, 32, 2]
    images.floats = { size = [32, 32], layers = 2 }
    images.wholes = { size = [32, 32], layers = 2 }
    buffers = { texels.size = 32768, vectors.length = 2048, counts.length = 2048, packs.length = 2048, colours.length = 2048 }
    steps = { dispatch = 'it', workgroups = [4, 4, 2] }";

const RESOURCES: [(&str, Format); 9] = [
    ("bytes", Format::R8G8B8A8_UNORM),
    ("halves", Format::R16G16B16A16_SFLOAT),
    ("floats", Format::R32G32B32A32_SFLOAT),
    ("wholes", Format::R16G16B16A16_UINT),
    ("texels", Format::R32G32B32A32_SFLOAT),
    ("vectors", Format::R32G32B32A32_SFLOAT),
    ("counts", Format::R32G32B32A32_UINT),
    ("packs", Format::R16G16B16A16_SFLOAT),
    ("colours", Format::R8G8B8A8_UNORM),
];

#[derive(Clone, Copy, Debug)]
enum Corruption {
    Field,
    Channel,
    Layer,
    Region,
    Gain,
    Shift,
}

impl Corruption {
    const ALL: [Self; 6] = [Self::Field, Self::Channel, Self::Layer, Self::Region, Self::Gain, Self::Shift];

    /// Floats change by 4%, which is over two steps of a byte, and integers by 1.
    fn apply(self, format: Format, bytes: &mut [u8], random: &mut Pcg32) {
        let (size, is_float) = (format.texel_size(), !format.to_string().ends_with("INT"));
        let (one, channel, gain) =
            (random.random_range(0..2 * LAYER), random.random_range(0..4), [0.96, 1.04][random.random_range(0..2)]);
        let mut change = |texels: Range<usize>, channels: Range<usize>| {
            for texel in bytes[texels.start * size..texels.end * size].chunks_mut(size) {
                let mut words = format.decode(texel);
                for word in &mut words[channels.clone()] {
                    *word = if is_float { (gain * f32::from_bits(*word)).to_bits() } else { *word + 1 };
                }
                format.encode(words, texel);
            }
        };
        match self {
            Self::Field => change(one..one + 1, channel..channel + 1),
            Self::Channel => change(0..2 * LAYER, channel..channel + 1),
            Self::Gain => change(0..2 * LAYER, 0..3),
            Self::Region => (0..4).map(|row| one % LAYER + row * SIDE).for_each(|start| change(start..start + 4, 0..4)),
            Self::Layer => bytes.copy_within(..LAYER * size, LAYER * size),
            Self::Shift => bytes.chunks_mut(SIDE * size).for_each(|row| row.copy_within(size.., 0)),
        }
    }
}

/// `SPVRAY_CORRUPTIONS` says how many seeds are tried.
#[test]
fn every_corruption_of_every_kind_of_resource_fails() {
    let folder = Folder::new().with_shader("it.comp", SHADER).with("job.toml", JOB);
    folder.run("run job.toml --out right").exits(0);
    folder.run("compare job.toml --against right").exits(0);
    for seed in 0..std::env::var("SPVRAY_CORRUPTIONS").map_or(1, |count| count.parse().unwrap()) {
        let mut random = Pcg32::seed_from_u64(seed);
        for ((name, format), corruption) in RESOURCES.into_iter().flat_map(|it| Corruption::ALL.map(|how| (it, how))) {
            let mut bytes = folder.read(&format!("right/{name}.bin"));
            corruption.apply(format, &mut bytes, &mut random);
            folder.write(&format!("{name}/{name}.bin"), bytes);
            let ran = folder.run(&format!("compare job.toml --against {name} --json --seed {seed}"));
            assert_eq!(ran.status, Some(1), "{corruption:?} of `{name}` with seed {seed}");
            assert_eq!(ran.json()["resources"][0]["worst"][0]["verdict"], "mismatch", "{corruption:?} of `{name}`");
        }
    }
}

#[test]
fn pictures_are_judged_in_every_layer_and_none_is_passed_over_in_silence() {
    let folder = Folder::new().with_shader("it.comp", SHADER).with("job.toml", JOB);
    folder.run("run job.toml --out right").exits(0);
    let copy = |from: &str, to: &str| folder.write(to, folder.read(&format!("right/{from}")));
    copy("bytes.png", "gpu/bytes.png");
    folder.run("compare job.toml --against gpu").exits(0).says("only the first layers of `bytes` were compared");
    copy("bytes.layer1.png", "gpu/bytes.layer1.png");
    assert_eq!(folder.run("compare job.toml --against gpu --json").exits(0).json()["elements"], 2 * LAYER);
    copy("bytes.png", "gpu/bytes.layer1.png");
    folder.run("compare job.toml --against gpu").exits(1).says(",1 is (");
    copy("bytes.bin", "gpu/bytes.bin");
    folder.run("compare job.toml --against gpu").exits(0).says("bytes.layer1.png was not judged");
    assert_eq!(folder.run("compare job.toml --against right --json").json()["warnings"], serde_json::json!([]));
}

#[test]
fn a_reference_holds_every_layer_and_one_of_the_first_alone_still_opens() {
    let job = JOB.replace("steps = {", "steps = [{") + ", { expect = 'bytes', reference = 'gold.png' }]";
    let folder = Folder::new().with_shader("it.comp", SHADER).with("job.toml", job);
    folder.run("test job.toml --bless").exits(0);
    assert_eq!(folder.pixels("gold.png").dimensions(), (32, 64));
    folder.run("run job.toml --out right").exits(0);
    let folder = folder.with_shader("it.comp", &SHADER.replace("9 * at.z", "8 * at.z"));
    folder.run("run job.toml").exits(1);
    folder.write("gold.png", folder.read("right/bytes.png"));
    folder.run("run job.toml").exits(0).says("has only the first layer");
}
