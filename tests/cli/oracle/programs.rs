//! Seeded random ray pipelines, with arithmetic, divergent control flow and traces, against a Vulkan driver.
//!
//! The programs have one right answer. Integers decide every branch, and floats stay between -2 and 2 and feed no
//! integer. Rays go through the middles of cells. So the integers must be equal, and the floats must pass `compare`.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use crate::Folder;
use crate::vulkan::has_vulkan;

/// `U`, `F` and `B` stand for an expression of type uint, float and bool, and `S` for some statements.
const UINTS: &str = "(U + U)|(U - U)|(U * U)|(U ^ U)|(U & U)|(~U)|(U << (U & 31u))|(U >> (U & 31u))|(U / (U % 9u + 1u))\
    |uint(int(U) >> (U & 31u))|uint(int(U) / int(U % 9u + 1u))|uint(abs(int(U >> 1) - 99))|min(U, U)\
    |uint(max(int(U), int(U)))|uint(bitCount(U))|uint(findMSB(U))|uint(findLSB(U))|bitfieldReverse(U)\
    |bitfieldExtract(U, 3, 9)|bitfieldInsert(U, U, 7, 11)|(B ? U : U)|table[U & 3u]|uvec3(U, U, U)[U % 3u]\
    |uint(float(U & 0xffffu) * 0.25)|helper(U, U)";
const FLOATS: &str = "(0.5 * (F + F))|(0.5 * F * F)|(0.5 * (F - F))|(F / (abs(F) + 1.0))|sin(F)|cos(F)|min(F, F)|max(F, F)\
    |sqrt(abs(F) + 0.5)|exp2(0.5 * F)|log(2.5 + F)|mix(F, F, 0.25)|clamp(F, -0.5, 1.0)|smoothstep(-2.0, 2.0, F)|atan(F)\
    |(B ? F : F)|(float(U & 1023u) / 512.0)|normalize(vec3(F, F, 1)).y|(0.2 * dot(vec2(F, F), vec2(F, F)))\
    |(0.2 * (mat2(F, F, 1, F) * vec2(F, 1)).y)|pow(1.0 + 0.25 * F, 1.5)";
const BOOLS: &str = "(U < U)|(int(U) >= int(U))|((U & 3u) == 0u)|((U & 1u) != 0u)|(B && B)|(!B)|(B ^^ B)";
const STATEMENTS: &str = "a += U;|b ^= U;|x = F;|y = F;|table[U & 3u] = b;|if (B) { S } else { S }|if (B) { S }\
    |for (uint i = 0u, n = U & 3u; i < n; i++) { S if (B) continue; S if (B) break; a += i; }\
    |switch (U & 3u) { case 0u: S break; case 1u: S case 2u: S break; default: S }\
    |{ uint k = 0u; do { S } while (++k < 3u && B); }";
const TRACE: &str = "{ uint cell = U; carried = Carried(U, F); traceRayEXT(scene, U & 1u, 1u + U % 3u, 0, 0, 0, \
    vec3(float(cell % 5u) + 0.25, 0.25, 1), 0, vec3(0, 0, -1), 9, 0); a += carried.whole; x = carried.real; }";

const COMMON: &str = "
    struct Carried { uint whole; float real; };
    uint helper(uint a, uint b) { for (uint i = 0u; i < (a & 3u); i++) { if (b % 5u == i) return a; b = 3u * b + 1u; } return b; }";
const LOCALS: &str = "uint table[4] = uint[](a, b, 5u, a ^ b); float y = float(b & 255u) / 256.0;";

/// Four cells of triangles, at two depths. The any-hit shader decides by the candidate alone, so order is no matter.
const JOB: &str = "version = 1
    shaders = { start = 'it.rgen.spv', sky = 'it.rmiss.spv', hit = 'it.rchit.spv', veil = 'it.rahit.spv' }
    meshes.row.opaque = false
    meshes.row.positions = [0,0,0, 1,0,0, 0,1,0, 1,0,0, 2,0,0, 1,1,0, 2,0,0, 3,0,0, 2,1,0, 3,0,0, 4,0,0, 3,1,0]
    top_levels.scene.instances = [{ mesh = 'row', mask = 1 }, { mesh = 'row', mask = 2, translate = [0, 0, -1] }]
    buffers = { wholes.length = 130, reals.length = 130 }
    steps = { dispatch = 'start', size = [13, 5] }";

struct Writer {
    random: Pcg32,
    traces: bool,
}

impl Writer {
    fn expand(&mut self, template: &str, depth: u32) -> String {
        let is_word = |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
        let piece = |(at, symbol): (usize, char)| {
            let bytes = template.as_bytes();
            let is_alone = !is_word(bytes.get(at.wrapping_sub(1))) && !is_word(bytes.get(at + 1));
            let (leaves, branches) = match symbol {
                'U' if is_alone => ("a|b|b|7u|0x9e3779b9u", UINTS),
                'F' if is_alone => ("x|y|0.75|(-1.25)", FLOATS),
                'B' if is_alone => ("(a < b)|((b & 2u) == 0u)", BOOLS),
                'S' if is_alone && self.traces && self.random.random_ratio(1, 6) => return self.expand(TRACE, 1),
                'S' if is_alone => ("a += U;|b = 31u * b + U;|x = F;", STATEMENTS),
                _ => return symbol.into(),
            };
            let choices = if depth == 0 || self.random.random_ratio(1, 6) { leaves } else { branches };
            let chosen = *Vec::from_iter(choices.split('|')).choose(&mut self.random).unwrap();
            self.expand(chosen, depth.saturating_sub(1))
        };
        template.char_indices().map(piece).collect()
    }
}

fn program(seed: u64) -> Folder {
    let mut writer = Writer { random: Pcg32::seed_from_u64(seed), traces: true };
    let start = format!(
        "{COMMON}
        layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(binding = 1) buffer wholes {{ uvec2 whole[]; }};
        layout(binding = 2) buffer reals {{ vec2 real[]; }};
        layout(location = 0) rayPayloadEXT Carried carried;
        void main() {{
            uint id = gl_LaunchIDEXT.y * 13u + gl_LaunchIDEXT.x, a = id * 2654435761u, b = id + {seed}u;
            float x = float(id) / 64.0; {LOCALS}
            {} {} {}
            whole[id] = uvec2(a, b + table[a & 3u]); real[id] = vec2(x, y) + 4.0;
        }}",
        writer.expand("S S S", 3),
        writer.expand(TRACE, 2),
        writer.expand("S S", 3),
    );
    writer.traces = false;
    let mut callee = |b: &str, ending: &str| {
        format!(
            "{COMMON}
            layout(location = 0) rayPayloadInEXT Carried carried;
            void main() {{ uint a = carried.whole, b = {b}; float x = carried.real; {LOCALS} {} }}",
            writer.expand(&format!("S S {ending}"), 2)
        )
    };
    let (of_hit, gives) = ("uint(gl_PrimitiveID + 4 * gl_InstanceID)", "carried = Carried(a + b, x);");
    (Folder::new().with("job.toml", JOB).with_shader("it.rgen", &start))
        .with_shader("it.rmiss", &callee("gl_LaunchIDEXT.x", gives))
        .with_shader("it.rchit", &callee(of_hit, gives))
        .with_shader("it.rahit", &callee(of_hit, "if (B) ignoreIntersectionEXT;"))
}

/// `SPVRAY_PROGRAMS` says how many.
#[test]
fn random_programs_agree_with_the_driver() {
    let count = std::env::var("SPVRAY_PROGRAMS").map_or(8, |count| count.parse().unwrap());
    let disagrees = |&seed: &u64| {
        let folder = program(seed);
        let ran = folder.run("compare job.toml --device vulkan --json --max-unstable 0");
        let agrees = ran.status == Some(0) && {
            let resources = &ran.json()["resources"];
            resources[0]["name"] == "wholes" && resources[0]["verdicts"]["match"] == 130
        };
        if !agrees {
            println!("seed {seed}, kept in {}: {}{:.600}", folder.0.keep().display(), ran.err, ran.out);
        }
        !agrees
    };
    if has_vulkan() {
        assert_eq!(Vec::from_iter((0..count).filter(disagrees)), [0; 0]);
    }
}
