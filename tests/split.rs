//! A job that is cut into shards gives what one machine gives, whatever its shaders share.
#![cfg(feature = "glsl")]

use std::sync::Arc;

use spvray_interp::split::{Conductor, Replica};
use spvray_interp::{Cancellation, Checks, FindingKind, Machine, Options, Outcome};
use spvray_job::Job;

const HEADING: &str = "#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_ray_query : require
#extension GL_EXT_debug_printf : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define AT ivec2(gl_LaunchIDEXT.xy)
#define OWN (gl_LaunchIDEXT.y * gl_LaunchSizeEXT.x + gl_LaunchIDEXT.x)
";
const WORDS: &str = "layout(binding = 0) buffer Words { uint words[]; };";
/// 750 invocations, in tiles that the edges cut.
const LAUNCH: &str = "dispatch = 's', size = [30, 25]";

fn job(shader: &str, keys: &str) -> Arc<Job> {
    let text = format!("version = 1\nshaders.s = {{ stage = 'raygen', source = '''{HEADING}{shader}''' }}\n{keys}");
    spvray_scenes::job_file::parse(&text, "job.toml".as_ref()).unwrap_or_else(|error| panic!("{error}")).into()
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// One replica runs every shard.
    Calm,
    /// After each shard both sides are lost, and new ones go on from what was saved.
    Stormy,
}

/// Gives also the number of rounds.
fn run_split(job: &Arc<Job>, options: &Options, way: Way) -> (Machine, usize) {
    let new_conductor = || Conductor::new(Machine::new(job.clone(), options).unwrap());
    let (mut conductor, mut rounds) = (new_conductor(), 0);
    let settings = conductor.settings();
    let new_replica = || Replica::new(job.clone(), &settings, 1, Cancellation::default()).unwrap();
    let mut replica = new_replica();
    loop {
        let mut shards = conductor.plan(2).unwrap();
        if shards.is_empty() {
            return (conductor.into_machine(), rounds);
        }
        let (snapshot, notes, mut answers) = (conductor.snapshot(), conductor.notes(), Vec::new());
        while let Some(shard) = shards.pop().filter(|_| conductor.is_waiting()) {
            answers.push(replica.run(shard, &snapshot).unwrap());
            if way == Way::Stormy {
                (conductor, replica) = (new_conductor(), new_replica());
                conductor.resume(&snapshot, &notes).unwrap();
            }
            answers.iter().for_each(|answer| conductor.accept(answer).unwrap());
        }
        rounds += 1;
    }
}

/// Gives the outcome that they agree on, with the split run's warnings, and its number of rounds.
#[track_caller]
fn assert_same(job: &Arc<Job>, options: Options) -> (Outcome, usize) {
    let options = Options { threads: 1, ..options };
    let mut whole = Machine::new(job.clone(), &options).unwrap();
    job.steps.iter().for_each(|step| whole.step(step, &|_| {}).unwrap());
    let told = |machine: &Machine| {
        let Outcome { findings, failures, printed, mut warnings, dispatches, expectations, halted, .. } =
            machine.outcome();
        warnings.retain(|warning| !warning.contains("runs whole"));
        let counts = Vec::from_iter(dispatches.iter().map(|it| (it.invocations, it.rays)));
        (findings, failures, printed, warnings, counts, expectations, halted)
    };
    let [_, calm] = [Way::Stormy, Way::Calm].map(|way| {
        let (split, rounds) = run_split(job, &options, way);
        job.resources().for_each(|it| assert!(split.read(it) == whole.read(it), "`{}` differs", job.name_of(it)));
        assert_eq!(told(&split), told(&whole));
        (split.outcome(), rounds)
    });
    calm
}

#[track_caller]
fn assert_splits(job: &Arc<Job>) -> (Outcome, usize) {
    let (outcome, rounds) = assert_same(job, Options::default());
    assert!(outcome.warnings.iter().all(|it| !it.contains("runs whole")), "{:?}", outcome.warnings);
    (outcome, rounds)
}

#[track_caller]
fn assert_runs_whole(job: &Arc<Job>, options: Options, reason: &str) -> Outcome {
    let (outcome, _) = assert_same(job, options);
    assert!(
        outcome.warnings.contains(&format!("`s` runs whole on one worker, since {reason}")),
        "{:?}",
        outcome.warnings
    );
    outcome
}

#[test]
fn frames_that_accumulate_need_no_exchange() {
    let shader = "layout(binding = 0, r32f) uniform image2D total;
        layout(binding = 1) uniform Params { uint frame; };
        void main() { imageStore(total, AT, imageLoad(total, AT) * 0.9 + sin(OWN + frame)); }";
    let keys =
        format!("images.total.size = [30, 25]\nbuffers.Params.value = 'frame'\nsteps = {{ {LAUNCH}, repeat = 16 }}");
    let (outcome, rounds) = assert_splits(&job(shader, &keys));
    assert_eq!((rounds, outcome.warnings.len()), (3, 1), "1, 3 and 12 frames; and `total` is unfilled");
}

#[test]
fn a_pass_reads_what_other_shards_wrote_in_the_one_before() {
    for (declaration, read) in [
        ("layout(binding = 1, r32f) uniform readonly image2D from;", "imageLoad(from, (AT + 9) % ivec2(30, 25))"),
        ("layout(binding = 1) uniform sampler2D from;", "textureLod(from, vec2(AT + 9) / 27, 0)"),
    ] {
        let shader = format!(
            "layout(binding = 0, r32f) uniform image2D to; {declaration} void main() {{ imageStore(to, AT, {read} + OWN); }}"
        );
        let pass = |from, to| format!("{{ {LAUNCH}, bindings = {{ from = '{from}', to = '{to}' }} }}");
        let images = "images.a = { size = [30, 25], fill = 1 }\nimages.b = { size = [30, 25], fill = 2 }";
        assert_splits(&job(
            &shader,
            &format!("{images}\nsteps = {{ repeat = 3, steps = [{}, {}] }}", pass('a', 'b'), pass('b', 'a')),
        ));
    }
}

#[test]
fn shards_may_write_different_bytes_of_one_word() {
    let shader = "layout(binding = 0) buffer Bytes { uint8_t bytes[]; }; void main() { bytes[OWN] += uint8_t(OWN); }";
    assert_splits(&job(shader, &format!("buffers.Bytes.length = 750\nsteps = {{ {LAUNCH}, repeat = 2 }}")));
}

#[test]
fn what_invocations_share_makes_a_launch_run_whole() {
    let shared = "some of its invocations write bytes of `Words` that others use";
    for body in [
        "words[1 + atomicAdd(words[0], 1)] = OWN;",
        "words[0] = OWN;",
        "if (OWN == 0) words[0] = 7; else words[OWN] = words[0];",
        "if (OWN == 0) far.at[0] = 7; else words[OWN] = words[0];",
        "if (OWN == 0) atomicAdd(Far(uint64_t(far) + 2).at[0], 7); else words[OWN] = uint(Low(far).low);",
    ] {
        let shader = format!(
            "layout(buffer_reference) buffer Far {{ uint at[]; }}; layout(push_constant) uniform Push {{ Far far; }};
            layout(buffer_reference) buffer Low {{ uint8_t low; }}; {WORDS} void main() {{ {body} }}"
        );
        let push = if body.contains("far") { ", push_constants = '&Words'" } else { "" };
        let keys = format!("buffers.Words.length = 1501\nsteps = {{ {LAUNCH}, repeat = 2 {push} }}");
        assert_runs_whole(&job(&shader, &keys), Options::default(), shared);
    }
}

#[test]
fn findings_prints_and_failures_are_those_of_one_machine() {
    let shader = format!(
        "{WORDS} void main() {{
            words[OWN] += 1000 / (OWN % 37 - words[OWN] % 2);
            if (OWN > 700) words[OWN + 750] = 1;
            if (OWN % 99 == 0) debugPrintfEXT(\"%u\", words[OWN]);
        }}"
    );
    let steps = format!("[{{ {LAUNCH} }}, {{ expect = 'Words', value = [0, 1] }}, {{ {LAUNCH}, repeat = 4 }}]");
    let (outcome, _) = assert_splits(&job(&shader, &format!("buffers.Words.length = 750\nsteps = {steps}")));
    assert_eq!((outcome.findings.len(), outcome.failures.len(), outcome.printed.len()), (2, 1, 5 * 8));
}

#[test]
fn a_race_or_an_endless_loop_within_one_shard_is_told_as_one_machine_tells_it() {
    let with = |body| {
        job(
            &format!("{WORDS} void main() {{ {body} }}"),
            &format!("buffers.Words.length = 750\nsteps = {{ {LAUNCH}, repeat = 2 }}"),
        )
    };
    let all = Options { checks: Checks::All, ..Options::default() };
    let raced = assert_runs_whole(&with("words[OWN & ~1] = 1;"), all, "it has a data race");
    assert_eq!(raced.findings[0].kind, FindingKind::DataRace);

    let brief = Options { step_budget: 10_000, ..Options::default() };
    let endless = with("do words[OWN] += 2; while (OWN == 400 && words[OWN] != 1);");
    assert!(assert_runs_whole(&endless, brief, "it runs out of steps").halted);
}

#[test]
fn a_new_replica_gets_the_mesh_as_its_build_read_it() {
    let shader = format!(
        "{WORDS} layout(binding = 1) uniform accelerationStructureEXT scene;
        layout(binding = 2) buffer Points {{ float points[]; }};
        layout(push_constant) uniform Push {{ bool moves; }};
        void main() {{
            if (moves) {{ if (OWN < 3) points[3 * OWN + 2] += 1; return; }}
            rayQueryEXT query;
            rayQueryInitializeEXT(query, scene, 0, 0xff, vec3(AT, 0), 0, vec3(0, 0, 1), 99);
            rayQueryProceedEXT(query);
            words[OWN] = 10 * words[OWN] + uint(round(rayQueryGetIntersectionTEXT(query, true)));
        }}"
    );
    let [moves, traces] = [true, false].map(|it| format!("{{ {LAUNCH}, push_constants = {it} }}"));
    // The second move is not built, so the rays meet the wall at 2, and then at 4.
    let keys = format!(
        "buffers.Words.length = 750
        buffers.Points.value = [-9, -9, 1, 99, -9, 1, -9, 99, 1]
        meshes.wall.vertices.buffer = 'Points'
        top_levels.scene.instances = 'wall'
        steps = [
            {{ repeat = 2, steps = [{moves}, {{ build = ['wall', 'scene'] }}, {moves}, {traces}] }},
            {{ expect = 'Words', value.words = {{ 0 = 24, 749 = 24 }} }},
        ]"
    );
    let (outcome, _) = assert_splits(&job(&shader, &keys));
    assert_eq!((outcome.expectations, outcome.failures), (1, Vec::new()));
}
