//! `cargo bench --bench speed -- --help`. `docs/performance.md` says what the figures mean.

mod measure;
mod workloads;

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use measure::{Run, medians};
use walkdir::WalkDir;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const UNCHECKED: [&str; 2] = ["--checks", "off"];
const LAVAPIPE: [&str; 2] = ["--device", "vulkan:llvmpipe"];

/// Times spvray against lavapipe and against itself.
#[derive(Parser)]
struct Bench {
    /// Jobs, or folders of them [default: the project's workloads, and the renderers in $SHARED if that is set]
    paths: Vec<PathBuf>,
    /// The tables to print
    #[arg(long, value_delimiter = ',', default_value = "lavapipe,judging,costs,latency,scale")]
    only: Vec<Table>,
    /// How many runs each median is taken over
    #[arg(long, default_value = "5")]
    rounds: NonZero<usize>,
    #[arg(long, default_value = "2")]
    threads: NonZero<usize>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// Dispatch speed against lavapipe
    Lavapipe,
    /// The cost of judging lavapipe's results, which must agree
    Judging,
    /// What threads gain, and what checks and `compare` cost
    Costs,
    /// A small job and `explain`, from start to end
    Latency,
    /// Ten times the launch
    Scale,
}

fn main() -> ExitCode {
    Bench::parse()
        .run()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

impl Bench {
    fn run(&self) -> Result {
        let own = workloads::prepare()?;
        let jobs = match &self.paths[..] {
            [] => [jobs_under(&own, 1)?, workloads::renderers()?.map_or(Ok(Vec::new()), |it| jobs_under(&it, 2))?]
                .concat(),
            paths => paths.iter().map(|path| jobs_under(path, usize::MAX)).collect::<Result<Vec<_>>>()?.concat(),
        };
        self.only.iter().try_for_each(|table| match table {
            Table::Lavapipe => self.against_lavapipe(&jobs),
            Table::Judging => self.judging(&jobs),
            Table::Costs => self.costs(&jobs),
            Table::Latency => self.latency(&own),
            Table::Scale => self.scale(&own),
        })
    }

    fn spvray(&self, command: &str, job: &Path, flags: &[&str]) -> Result<Run> {
        Run::of(command, job, flags, self.threads.get())
    }

    fn dispatch(&self, job: &Path, flags: &[&str]) -> Result<f64> {
        Ok(self.spvray("run", job, flags)?.dispatch_seconds())
    }

    fn against_lavapipe(&self, jobs: &[PathBuf]) -> Result {
        println!("\n{:16}{:>10}{:>10}{:>8}{:>12}", "dispatch", "spvray", "lavapipe", "ratio", "live lanes");
        for job in jobs {
            let first = self.spvray("run", job, &UNCHECKED)?;
            // Lavapipe's first run may include compiling, so it is not timed.
            let folder = tempfile::tempdir()?;
            let dump = &*folder.path().to_string_lossy();
            self.spvray("run", job, &[&LAVAPIPE[..], &["--out", dump]].concat())?;
            let [ours, theirs, ratio] = medians(self.rounds.get(), || {
                let (ours, theirs) = (self.dispatch(job, &UNCHECKED)?, self.dispatch(job, &LAVAPIPE)?);
                Ok([ours, theirs, theirs / ours])
            })?;
            let remark = if first.has_expectations() { "" } else { "  (the job has no expectations)" };
            let live = 100.0 * first.live_share();
            println!("{:16}{ours:8.3} s{theirs:8.3} s{ratio:7.1}×{live:11.0}%{remark}", name(job));
        }
        Ok(())
    }

    fn judging(&self, jobs: &[PathBuf]) -> Result {
        println!("\n{:16}{:>10}", "time", "judging");
        for job in jobs {
            let folder = tempfile::tempdir()?;
            let dump = &*folder.path().to_string_lossy();
            self.spvray("run", job, &[&LAVAPIPE[..], &["--out", dump]].concat())?;
            let [judging] = medians(self.rounds.get().min(3), || {
                Ok([self.spvray("compare", job, &["--against", dump])?.seconds / self.spvray("run", job, &[])?.seconds])
            })?;
            println!("{:16}{judging:9.1}×", name(job));
        }
        Ok(())
    }

    fn costs(&self, jobs: &[PathBuf]) -> Result {
        println!("\n{:16}{:>12}{:>12}{:>12}{:>12}", "time", "one thread", "checks on", "checks all", "compare");
        for job in jobs {
            let folder = tempfile::tempdir()?;
            let dump = &*folder.path().to_string_lossy();
            self.spvray("run", job, &["--out", dump])?;
            let ratios = medians(self.rounds.get(), || {
                let (alone, off) =
                    (Run::of("run", job, &UNCHECKED, 1)?.dispatch_seconds(), self.dispatch(job, &UNCHECKED)?);
                let (on, all) = (self.spvray("run", job, &[])?, self.dispatch(job, &["--checks", "all"])?);
                let compare = self.spvray("compare", job, &["--against", dump])?;
                Ok([alone / off, on.dispatch_seconds() / off, all / off, compare.seconds / on.seconds])
            })?;
            println!("{:16}{}", name(job), ratios.map(|ratio| format!("{ratio:11.2}×")).concat());
        }
        Ok(())
    }

    fn latency(&self, own: &Path) -> Result {
        let time = |label: &str, command, job: &Path, flags: &[&str]| -> Result {
            let [seconds] = medians(self.rounds.get(), || Ok([self.spvray(command, job, flags)?.seconds]))?;
            println!("{label:24}{:6.1} ms", 1e3 * seconds);
            Ok(())
        };
        println!("\nwhole process");
        time("a small job", "run", &own.join("small/small.toml"), &[])?;
        for job in jobs_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("scenes/gallery"), 2)? {
            if self.spvray("run", &job, &["--region", "0,0,1,1"])?.is_single_dispatch() {
                time(&format!("explain {}", name(&job)), "explain", &job, &["--at", "200,200"])?;
            }
        }
        Ok(())
    }

    fn scale(&self, own: &Path) -> Result {
        let (usual, large) = (own.join("direct.toml"), tempfile::Builder::new().suffix(".toml").tempfile_in(own)?);
        fs::write(&large, fs::read_to_string(&usual)?.replace("[1024, 1024]", "[2560, 4096]"))?;
        let round = || Ok([self.dispatch(large.path(), &UNCHECKED)? / self.dispatch(&usual, &UNCHECKED)?]);
        println!("\nten times the launch of direct takes {:.1}× the time", medians(self.rounds.get(), round)?[0]);
        Ok(())
    }
}

fn jobs_under(path: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(path).max_depth(depth).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<_>>>()?;
    Ok(paths.into_iter().filter(|path| spvray_scenes::is_job(path)).collect())
}

/// A `job.toml` goes by the name of its folder.
fn name(job: &Path) -> String {
    let named = job.parent().filter(|_| job.ends_with("job.toml")).unwrap_or(job);
    named.file_stem().unwrap_or_default().to_string_lossy().into()
}
