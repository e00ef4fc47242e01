//! For each freedom, a result that only it gives, and one just as far off that nothing gives.

use serde_json::Value;

use crate::Folder;

/// A job that runs one shader over a buffer of 64 words, with 1 and 0 that no compiler can see.
struct Job(Folder);

impl Job {
    fn new(declarations: &str, body: &str, tables: &str, workgroups: u32) -> Self {
        let shader = format!(
            "
            #extension GL_EXT_ray_query : require
            #extension GL_KHR_shader_subgroup_arithmetic : require
            layout(binding = 0) buffer results {{ uint words[64]; }};
            layout(binding = 0) buffer floats {{ float reals[64]; }};
            layout(push_constant) uniform Push {{ float one, zero; }};
            {declarations}
            void main() {{ uint id = gl_GlobalInvocationID.x; {body} }}"
        );
        let job = format!(
            "version = 1\nshaders.it = 'it.comp.spv'\nbuffers.results.size = 256\nbindings.'0.0' = 'results'\n{tables}
            steps = {{ dispatch = 'it', workgroups = {workgroups}, push_constants = [1, 0] }}"
        );
        Self(Folder::new().with_shader("it.comp", &shader).with("job.toml", job))
    }

    fn alone(body: &str) -> Self {
        Self::new("", body, "", 1)
    }

    /// Judges the first words, with zeros after them.
    fn report<T: bytemuck::Pod>(&self, values: &[T]) -> Value {
        let mut bytes = bytemuck::cast_slice::<_, u8>(values).to_vec();
        bytes.resize(256, 0);
        self.0.write("gpu/results.bin", bytes);
        let ran = self.0.run("compare job.toml --against gpu --json");
        assert!(matches!(ran.status, Some(0 | 1)), "{ran:?}");
        ran.json()
    }

    #[track_caller]
    fn allows_only<T: bytemuck::Pod>(&self, legal: &[T], wrong: &[T]) {
        let [legal, wrong] = [legal, wrong].map(|values| self.report(values));
        assert!(legal["passed"] == true && legal["verdicts"]["explained"] != 0, "{legal}");
        assert!(wrong["passed"] == false && wrong["verdicts"]["mismatch"] != 0, "{wrong}");
    }
}

#[test]
fn an_arcsine_may_be_thousands_of_ulp_off() {
    let exact = 0.3f32.asin().to_bits();
    Job::alone("reals[0] = asin(0.3 * one);").allows_only(&[exact + 3000], &[exact + 30_000]);
}

#[test]
fn nans_and_signs_of_zero_may_be_folded_away() {
    Job::alone("reals[0] = isnan(one / zero * zero) ? 1 : 2;").allows_only(&[2f32], &[1.5]);
    Job::alone("reals[0] = one / (zero - zero) > 0 ? 1 : 2;").allows_only(&[2f32], &[3.0]);
}

#[test]
fn doubles_may_be_fused() {
    // (1 + 2^-30)^2 is 1 + 2^-29 + 2^-60.
    let job = Job::alone("double x = one + 1.0lf / (1 << 30); reals[0] = float(x * x - (1 + 1.0lf / (1 << 29)));");
    job.allows_only(&[2f32.powi(-60)], &[2f32.powi(-40)]);
}

#[test]
fn a_packed_word_is_judged_by_its_fields() {
    // 1/3 lies between the halves 0x3555 and 0x3556, and the largest half is 0x7BFF.
    let job = Job::alone("words[0] = packHalf2x16(vec2(one / 3, 1e5 * one));");
    job.allows_only(&[0x7BFF_3556u32], &[0x7BFF_3560]);
    job.allows_only(&[0x7C00_3556u32], &[0x7BFE_3555]);
}

#[test]
fn an_integer_is_only_what_a_replay_gives() {
    Job::alone("words[0] = 1000000 + 10 * uint(3 * (one / 3));").allows_only(&[1_000_000u32], &[1_000_005]);
}

#[test]
fn a_value_between_outcomes_is_none_of_them() {
    let job = Job::alone("reals[0] = 1000 + floor(3 * (one / 3)) + 2 * floor(7 * (one / 7)); reals[1] = 1e6;");
    job.allows_only(&[1000f32, 1e6], &[1001.5, 1e6]);
}

/// Two texels, of the codes 60 and 200.
fn texture(format: &str, filter: &str, body: &str) -> Job {
    let tables = format!(
        "images.t = {{ size = [2, 1], format = 'R8G8B8A8_{format}', bytes = '3c3c3cffc8c8c8ff', sampler = 's' }}
        samplers.s.filter = '{filter}'"
    );
    Job::new("layout(binding = 1) uniform sampler2D t;", body, &tables, 1)
}

#[test]
fn only_a_blend_has_an_error_of_filtering() {
    let at = |u: f32| format!("reals[0] = 255 * textureLod(t, vec2({u}, 0.5), 0).r;");
    texture("UNORM", "linear", &at(0.5)).allows_only(&[131f32], &[150.0]);
    texture("UNORM", "nearest", &at(0.4999)).allows_only(&[200f32], &[60.5]);
    assert_eq!(texture("UNORM", "nearest", &at(0.49)).report(&[200f32])["passed"], false);
}

#[test]
fn srgb_is_decoded_to_half_a_step() {
    let light = |code: f32| ((code / 255.0 + 0.055) / 1.055).powf(2.4);
    texture("SRGB", "nearest", "reals[0] = texelFetch(t, ivec2(1, 0), 0).r;")
        .allows_only(&[light(200.4)], &[light(201.5)]);
}

fn wall(options: &str, flags: &str, then: &str) -> Job {
    let body = format!(
        "rayQueryEXT query;
        rayQueryInitializeEXT(query, scene, {flags}, 0xff, vec3(0.2, 0.2, 1), 0, vec3(0, 0, -1), 9);
        while (rayQueryProceedEXT(query)) words[1]++;
        {then}"
    );
    let tables = format!(
        "meshes.it = {{ positions = [[0, 0, 0], [1, 0, 0], [0, 1, 0]], {options} }}\ntop_levels.scene.instances = ['it']"
    );
    Job::new("layout(binding = 1) uniform accelerationStructureEXT scene;", &body, &tables, 1)
}

#[test]
fn a_candidate_may_come_many_times() {
    wall("opaque = false", "0", "").allows_only(&[0u32, 4], &[0, 0]);
}

#[test]
fn a_mismatch_names_the_change_that_would_give_it() {
    let job =
        wall("opaque = true", "gl_RayFlagsCullOpaqueEXT", "words[0] = rayQueryGetIntersectionTypeEXT(query, true);");
    let as_if = |word: u32| job.report(&[word])["resources"][0]["worst"][0]["as_if"].clone();
    assert!(as_if(1).as_str().unwrap().starts_with("ray 1 ignored its flag"), "{}", as_if(1));
    assert_eq!(as_if(2), Value::Null);
}

#[test]
fn an_appended_list_is_a_set() {
    let body =
        "uint slot = 1 + 2 * atomicAdd(words[0], 1); words[slot] = id + 1; reals[slot + 1] = sin(0.1 * id + one);";
    let job = Job::new("layout(local_size_x = 2) in;", body, "", 3);
    let entry = |id: u32, of: u32| [id + 1, ((0.1 * of as f32 + 1.0).sin() + 1e-4).to_bits()];
    let list = |entries: [(u32, u32); 6]| [&[6][..], entries.map(|(id, of)| entry(id, of)).as_flattened()].concat();
    let legal = list([(4, 4), (5, 5), (1, 1), (0, 0), (3, 3), (2, 2)]);
    job.allows_only(&legal, &list([(4, 4), (5, 5), (1, 1), (0, 0), (3, 3), (3, 3)]));
    job.allows_only(&legal, &list([(4, 5), (5, 4), (1, 1), (0, 0), (3, 3), (2, 2)]));
}

#[test]
fn a_workgroup_takes_its_tickets_in_any_order_but_each_once() {
    let body = "if (id == 0) next = 0; barrier(); words[id] = atomicAdd(next, 1);";
    Job::new("layout(local_size_x = 4) in; shared uint next;", body, "", 1)
        .allows_only(&[2u32, 0, 3, 1], &[2, 0, 3, 2]);
}

#[test]
fn a_subgroup_is_summed_in_any_order() {
    // In order, each 1 is lost in 2^24 before that is taken away again.
    let body = "float sum = subgroupAdd(one * vec4(1 << 24, 1, -(1 << 24), 1)[id]); if (id == 0) reals[0] = sum;";
    Job::new("layout(local_size_x = 4) in;", body, "", 1).allows_only(&[2f32], &[9.0]);
}

#[test]
fn what_only_a_variation_breaks_is_found() {
    let fresnel = |cosine: &str| Job::alone(&format!("float c = 3 * (one / 3); reals[0] = pow(1 - {cosine}, 5);"));
    let found = |job: Job| job.0.run("run job.toml --vary --json").exits(0).json()["vary"]["findings"].clone();
    assert!(found(fresnel("c"))[0]["message"].as_str().unwrap().contains("pow of a negative number"));
    assert_eq!(found(fresnel("min(c, 1)")), serde_json::json!([]));
    assert_eq!(fresnel("c").report(&[f32::NAN])["leads"][0]["kind"], "undefined-value");
}
