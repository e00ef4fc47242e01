//! Regrouped launches give what whole waves give, in fuller waves.

use std::fs;
use std::sync::Arc;

use spvray_interp::{Checks, FindingKind, Options, Outcome, Pass, run};
use spvray_job::Job;

/// Large enough for pools of several tiles, and with partial tiles at two edges.
const JOB: &str = "
    version = 1
    shaders = { s = 's.rgen', sky = 's.rmiss', even = 'even.rchit', odd = 'odd.rchit' }
    groups = { first = { closest_hit = 'even' }, second = { closest_hit = 'odd' } }
    meshes.half.positions = [[0, 0, 1], [1, 0, 1], [0, 1, 1]]
    top_levels.scene.instances = [{ mesh = 'half' }, { mesh = 'half', translate = [0.5, 0.5, 1], sbt_offset = 1 }]
    buffers.Results.length = 40200
    buffers.Small.length = 1000
    steps = [{ dispatch = 's', size = [201, 200] }]";

const COMMON: &str = "#version 460
    #extension GL_EXT_ray_tracing : require
    #extension GL_KHR_shader_subgroup_arithmetic : enable
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 1) buffer Small { uint small[]; };
    layout(binding = 2) uniform accelerationStructureEXT scene;
    uint stir(uint seed) { seed = (seed ^ seed >> 15) * 0x2C1B3C6Du + 1; return (seed ^ seed >> 13) * 0x297A2D39u; }
    #define FOUR(x) stir(stir(stir(stir(x))))
    #define CHURN(x) FOUR(FOUR(FOUR(FOUR(FOUR(FOUR(FOUR(FOUR(FOUR(FOUR(FOUR(FOUR(x))))))))))))
";

/// Each invocation traces a random number of random rays, and hashes all that their shaders can see.
fn job(after_each_ray: &str) -> Arc<Job> {
    let payload = "layout(location = 0) rayPayloadInEXT uint seed;";
    let ray = "floatBitsToUint(gl_WorldRayOriginEXT.x + gl_RayTmaxEXT) ^ gl_IncomingRayFlagsEXT ^ gl_LaunchIDEXT.y";
    let hit = |salt: u32| {
        format!(
            "{payload} hitAttributeEXT vec2 at; void main() {{
                uint hit = floatBitsToUint(at.x - at.y + gl_ObjectRayOriginEXT.y) + gl_InstanceID + gl_HitKindEXT;
                seed = CHURN(seed ^ {ray} ^ hit ^ {salt});
            }}"
        )
    };
    let generate = format!(
        "layout(location = 0) rayPayloadEXT uint seed; void main() {{
            uint id = gl_LaunchIDEXT.y * gl_LaunchSizeEXT.x + gl_LaunchIDEXT.x, history[3] = {{ 1, 2, 3 }};
            seed = stir(id);
            do {{
                vec3 origin = vec3(1.2 * unpackUnorm2x16(seed), 0);
                traceRayEXT(scene, seed & 1, 0xFF, 0, 0, 0, origin, 0, vec3(0, 0, 1), 9, 0);
                history[seed % 3] += seed;
                {after_each_ray}
            }} while (seed >> 30 != 0);
            results[id] = history[0] ^ 3 * history[1] ^ 5 * history[2];
        }}"
    );
    let miss = format!("{payload} void main() {{ seed = CHURN(seed ^ {ray}); }}");
    let folder = tempfile::tempdir().unwrap();
    for (name, source) in [("s.rgen", generate), ("s.rmiss", miss), ("even.rchit", hit(0)), ("odd.rchit", hit(1))] {
        fs::write(folder.path().join(name), [COMMON, &source].concat()).unwrap();
    }
    fs::write(folder.path().join("job.toml"), JOB).unwrap();
    spvray_scenes::load(&folder.path().join("job.toml")).unwrap().into()
}

/// The outcomes in whole waves and in regrouped ones, whose outputs and findings must be the same.
fn both_ways(job: &Arc<Job>, checks: Checks) -> [Outcome; 2] {
    let run = |threads, skipped: &[Pass]| {
        run(job, &Options { checks, threads, skipped_passes: skipped.into(), ..Options::default() }, &|_| {}).unwrap()
    };
    let (whole, expected) = run(1, &[Pass::Regroup]);
    let [regrouped, _] = [1, 3].map(|threads| {
        let (outcome, outputs) = run(threads, &[]);
        assert!(outputs == expected, "on {threads} threads");
        assert_eq!(outcome.findings, whole.findings);
        assert_eq!(outcome.dispatches[0].rays, whole.dispatches[0].rays);
        outcome
    });
    [whole, regrouped]
}

fn live_share(outcome: &Outcome) -> f64 {
    outcome.dispatches[0].live_share.unwrap()
}

#[test]
fn waves_are_fuller_and_results_the_same() {
    for checks in [Checks::Off, Checks::On] {
        let [whole, regrouped] = both_ways(&job(""), checks);
        assert_eq!(whole.findings, []);
        assert!(live_share(&regrouped) > 2.0 * live_share(&whole), "{:?}", [&whole, &regrouped].map(live_share));
    }
}

#[test]
fn a_fault_counts_each_invocation_once_and_describes_the_first() {
    let [_, regrouped] = both_ways(&job("seed += small[seed % 1100];"), Checks::On);
    assert_eq!(Vec::from_iter(regrouped.findings.iter().map(|it| it.kind)), [FindingKind::BufferRange]);
}

#[test]
fn a_shader_that_sees_its_subgroup_keeps_its_lanes() {
    let [whole, regrouped] = both_ways(&job("seed ^= subgroupXor(id);"), Checks::Off);
    assert_eq!(live_share(&regrouped), live_share(&whole));
}
