//! A program written against the whole of the release's API: every item, signature, field, variant and trait.
//!
//! It stops compiling at whatever would break a user's program, a lost auto trait included.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use spvray::{
    Checks, Error, ErrorKind, Finding, Hit, Image, Job, Location, Outputs, Ray, Record, Result, Results, Test,
};

/// Compiles only if the type has these traits, and the automatic ones.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {
        const _: fn() = || {
            fn check<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + Sized + $($bounds)+>() {}
            check::<$type>();
        };
    };
}

implements!(Checks: Copy + Debug + Default + Eq);
implements!(Error: Clone + std::error::Error);
implements!(ErrorKind: Copy + Debug + Eq + Hash);
implements!(Finding: Clone + Debug + Display + PartialEq);
implements!(Hit: Copy + Debug + PartialEq);
implements!(Image: Copy + Debug);
implements!(Job: Clone + Debug + Default);
implements!(Location: Clone + Debug + Eq);
implements!(Outputs: Debug);
implements!(Ray: Copy + Debug + PartialEq);
implements!(Record: Clone + Debug + Display);
implements!(Results: Clone + Debug);
implements!(Test: Clone + Debug);

/// The parameters have the loosest types that the release took, so that a tighter bound does not compile.
#[expect(dead_code, reason = "it has only to compile")]
fn signatures<'a, P, S, V, I, T>(image: Image<'a>)
where
    P: AsRef<Path>,
    S: Into<String>,
    V: Serialize,
    I: IntoIterator<Item = V>,
    T: DeserializeOwned,
{
    let _: fn(Result<T>) -> std::result::Result<T, Error> = |result| result;
    let _: fn(&Error) -> ErrorKind = Error::kind;
    let _: fn(&Error) -> &[Finding] = Error::findings;

    let _: fn() -> Job = Job::new;
    let _: fn(P) -> Job = Job::from_file;
    let _: fn(S) -> Job = Job::from_toml;
    let _: fn(Job, &str, P) -> Job = Job::shader;
    let _: fn(Job, &str, V) -> Job = Job::set;
    let _: fn(Job, Checks) -> Job = Job::checks;
    let _: fn(Job, &str) -> Job = Job::allow;
    let _: fn(Job, usize) -> Job = Job::threads;
    let _: fn(Job, u64) -> Job = Job::step_budget;
    let _: fn(&Job) -> Result<Outputs> = Job::run;
    let _: fn(&Job, [u32; 3]) -> Result<Record> = Job::explain;
    let _: [fn(&Job, &str) -> Test; 3] = [Job::call, Job::invoke, Job::trace];

    let _: fn(&Outputs, &str) -> Result<T> = Outputs::get::<T>;
    let _: for<'o> fn(&'o Outputs, &str) -> Result<Image<'o>> = Outputs::image;
    let _: for<'o> fn(&'o Outputs, &str) -> Result<&'o [u8]> = Outputs::bytes;
    let _: fn(&Outputs) -> &[Finding] = Outputs::findings;
    let _: fn(&Outputs) -> &[String] = Outputs::printed;

    let _: [fn(Image<'a>) -> u32; 2] = [Image::width, Image::height];
    let _: fn(Image<'a>, u32, u32) -> [f32; 4] = Image::texel;
    let _: fn(Image<'a>, P) -> Result<()> = Image::save;
    let _: Box<dyn ExactSizeIterator<Item = [f32; 4]> + Send + Sync + Unpin + 'a> = Box::new(image.texels());

    let _: fn(Test, V) -> Test = Test::args;
    let _: [fn(Test, &str, V) -> Test; 2] = [Test::given, Test::set];
    let _: fn(&Test) -> Result<Results> = Test::run;
    let _: fn(&Test, I) -> Result<Vec<Results>> = Test::run_each;
    let _: fn(&Test, I) -> Result<Vec<Option<Hit>>> = Test::hits;

    let _: fn(&Results) -> Result<T> = Results::returned::<T>;
    let _: fn(&Results, &str) -> Result<T> = Results::get::<T>;
    let _: fn(&Results) -> &Outputs = Results::outputs;

    let _: fn(&Record) -> &str = Record::json;
}

#[expect(dead_code, reason = "it has only to compile")]
fn fields(finding: Finding, location: Location, record: Record, ray: Ray, hit: Hit) {
    let _: [String; 4] = [finding.kind, finding.message, finding.rule, location.file];
    let _: (Option<String>, Option<Location>) = (finding.shader, finding.location);
    let _: (u64, Vec<[u32; 3]>, u32) = (finding.count, finding.launch_ids, location.line);
    let _: (Vec<Ray>, Vec<Finding>, Vec<String>, bool) =
        (record.rays, record.findings, record.printed, record.complete);
    let _: ([[f32; 3]; 2], [f32; 2]) = ([ray.origin, ray.direction], [ray.t_min, ray.t_max]);
    let _: ([u32; 2], Option<Hit>) = ([ray.flags, ray.cull_mask], ray.hit);
    let _: [u32; 4] = [hit.instance, hit.custom_index, hit.geometry, hit.primitive];
    let _: (f32, bool, [f32; 2]) = (hit.t, hit.front_face, hit.barycentrics);
}

fn frozen(job: &str) -> Job {
    Job::from_file(crate::project("tests/release/jobs").join(job))
}

#[test]
fn the_variants_keep_their_numbers() {
    assert_eq!([Checks::Off, Checks::On, Checks::All, Checks::default()].map(|it| it as u8), [0, 1, 2, 1]);
    assert_eq!([ErrorKind::Input, ErrorKind::Expectation, ErrorKind::Finding].map(|it| it as u8), [0, 1, 2]);
}

#[test]
fn a_job_runs_and_its_outputs_are_read() -> Result<()> {
    let outputs = frozen("sign/sign.toml").checks(Checks::All).threads(2).run()?;
    let picture = outputs.image("picture")?;
    assert_eq!((picture.width(), picture.height(), picture.texels().len()), (8, 8, 64));
    assert_eq!(picture.texel(4, 4), [1.0, 128.0 / 255.0, 0.0, 1.0]);
    assert_eq!(outputs.bytes("picture")?[4 * 36..][..4], [255, 128, 0, 255]);
    assert_eq!(outputs.bytes("main.hit")?[96..100], 1f32.to_le_bytes());

    let folder = tempfile::tempdir().unwrap();
    picture.save(folder.path().join("new/sign.png"))?;
    assert_eq!(image::open(folder.path().join("new/sign.png")).unwrap().to_rgba8().as_raw(), outputs.bytes("picture")?);

    let outputs = frozen("tour/tour.toml").set("steps[-1].push_constants.divisor", 3).run()?;
    assert_eq!(outputs.get::<[f32; 2]>("Results")?, [124.0, 2.0]);
    assert_eq!(outputs.get::<f32>("Results.totals[1]")?, 2.0);
    assert_eq!(outputs.printed(), ["sum 14.0", "sum 14.0"]);
    Ok(())
}

#[test]
fn errors_keep_their_kinds() -> Result<()> {
    let kind = |job: Job| job.run().unwrap_err().kind();
    assert_eq!(kind(Job::from_toml("version = 1\nsteps = 3")), ErrorKind::Input);
    assert_eq!(kind(frozen("sign/sign.toml").allow("everything")), ErrorKind::Input);
    assert_eq!(kind(frozen("sign/tint.toml")), ErrorKind::Expectation);
    assert_eq!(kind(frozen("sign/sign.toml").step_budget(1)), ErrorKind::Finding);

    let error = frozen("tour/tour.toml").run().unwrap_err();
    let [finding] = error.findings() else { panic!("{error}") };
    assert_eq!((finding.kind.as_str(), finding.shader.as_deref()), ("division-by-zero", Some("tour")));
    assert_eq!((finding.count, &finding.launch_ids[..]), (1, &[[0; 3]][..]));
    assert!(finding.location.as_ref().is_some_and(|at| at.file.ends_with("tour.rgen") && at.line == 23));

    assert_eq!(frozen("tour/tour.toml").allow("division-by-zero").run()?.findings(), []);
    assert_eq!(frozen("words/finding.toml").run()?.findings()[0].kind, "buffer-range");
    Ok(())
}

#[test]
fn an_invocation_is_explained() -> Result<()> {
    let record = frozen("ball/scene.toml").explain([8, 8, 0])?;
    let [ray] = record.rays[..] else { panic!("{record}") };
    assert_eq!((ray.origin, ray.direction, ray.t_min, ray.t_max), ([0.0, 0.0, 5.0], [0.0, 0.0, -1.0], 0.0, 100.0));
    assert_eq!((ray.flags, ray.cull_mask, ray.hit.map(|hit| hit.t)), (0, 0xff, Some(4.0)));
    assert!(record.complete && record.findings.is_empty() && record.printed.is_empty());
    assert_eq!(serde_json::from_str::<serde_json::Value>(record.json()).unwrap()["rays"], 1);
    Ok(())
}

#[test]
fn small_tests_run() -> Result<()> {
    let functions = Job::new().shader("shading", crate::project("tests/release/jobs/ball/shading.glsl"));
    assert_eq!(functions.call("fresnel").args((1.0, 3.0)).run()?.returned::<f32>()?, 0.25);
    let cases = functions.call("shading.enter_sphere").run_each([([0, 0, 3], [0, 0, -1]), ([2, 0, 3], [0, 0, -1])])?;
    assert_eq!((cases[0].get::<f32>("t")?, cases[1].returned::<bool>()?), (2.0, false));
    assert_eq!(cases[1].get::<f32>("t").unwrap_err().kind(), ErrorKind::Finding);

    let paint =
        frozen("sign/sign.toml").invoke("paint").set("record.value.tint", [1, 2, 3]).given("gl_HitTEXT", 7).run()?;
    assert_eq!(paint.get::<([f32; 3], f32)>("payload")?, ([1.0, 2.0, 3.0], 7.0));
    assert_eq!(paint.outputs().bytes("picture")?, [0; 256]);

    let hits = frozen("words/rays.toml").trace("raw").hits([([0.25, 0.5, 5.0], [0, 0, -1]), ([0.0; 3], [1, 0, 0])])?;
    let [Some(hit), None] = hits[..] else { panic!("{hits:?}") };
    assert_eq!([hit.instance, hit.custom_index, hit.geometry, hit.primitive], [0, 9, 0, 0]);
    assert_eq!((hit.t, hit.front_face, hit.barycentrics), (3.0, true, [0.25, 0.5]));
    Ok(())
}
