//! A fuzzer for the readers and the lowering. It changes one file of one of the project's own jobs, runs the job for a
//! moment, and fails if anything panics, hangs or takes too much memory. `docs/limits.md` says how to run it.

mod gltf;
mod pictures;
mod seeds;
mod text;
mod trial;
mod watch;
mod words;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{fs, panic};

use clap::{Parser, ValueEnum};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use self::seeds::{Form, Seed};
use self::watch::Watch;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How many changed inputs that still run are kept for each seed, to be changed further.
const KEPT: usize = 12;

#[derive(Parser)]
struct Arguments {
    target: Target,
    /// The processor time to spend
    #[arg(long, default_value_t = 600)]
    seconds: u64,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where to keep the jobs and the inputs that fail
    #[arg(long, default_value = "target/fuzz")]
    folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Target {
    /// SPIR-V as binary, assembly and listings, lowered at every level of checks
    Modules,
    /// AmberScript and job files
    Jobs,
    /// OBJ, MTL, glTF and GLB
    Meshes,
    /// KTX, KTX2, DDS, EXR, Radiance HDR, BMP, TGA, PNG and JPEG
    Pictures,
}

fn main() -> Result<ExitCode> {
    let Arguments { target, seconds, seed, folder } = Arguments::parse();
    let folder = folder.join(format!("{target:?}-{seed}").to_lowercase());
    let mut seeds = seeds::gather(target, &folder)?;
    let (mut random, watch) = (Pcg64::seed_from_u64(seed), Watch::start());
    println!("{} seeds; if this process dies, {} names the input", seeds.len(), folder.join("latest").display());
    let (mut inputs, mut ran, mut outcomes, mut panics) = (0, 0, HashSet::new(), HashSet::new());
    while seeds.iter().map(|seed| seed.spent).sum::<Duration>() < Duration::from_secs(seconds) {
        // Slow seeds get the same time as quick ones, not the same number of turns.
        let seed = seeds.iter_mut().min_by_key(|seed| seed.spent).ok_or("there are no seeds")?;
        let input = mutate(seed, &mut random);
        fs::write(folder.join("latest"), format!("{} of {}\n", seed.file.display(), seed.job.display()))?;
        let original = fs::read(&seed.file)?;
        fs::write(&seed.file, &input)?;
        let (outcome, spent) = watch.time(|| panic::catch_unwind(|| trial::run(target, &seed.job, &seed.file)));
        fs::write(&seed.file, original)?;
        (inputs, seed.spent) = (inputs + 1, seed.spent + spent);
        match outcome {
            Ok(Ok(())) => {
                ran += 1;
                keep(seed, input, &mut random);
            }
            Ok(Err(refusal)) => _ = outcomes.insert(gist(&refusal)),
            Err(_) => {
                let (place, message) = watch.last_panic();
                if panics.insert(place.clone()) {
                    let saved = save(&folder, panics.len(), seed, &input)?;
                    println!("panic at {place}: {message}\n  {saved}");
                }
            }
        }
    }
    println!("{inputs} inputs: {ran} ran, {} kinds of refusal, {} places that panic", outcomes.len(), panics.len());
    Ok(if panics.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn mutate(seed: &Seed, random: &mut Pcg64) -> Vec<u8> {
    let mut input = seed.inputs.choose(random).expect("the first input stays").clone();
    for _ in 0..[1, 1, 1, 2, 2, 4][random.random_range(0..6)] {
        input = match &seed.form {
            Form::Words if random.random_ratio(31, 32) => words::mutate(&input, random),
            Form::Text(vocabulary) if random.random_ratio(31, 32) => text::mutate(&input, vocabulary, random),
            _ => damage(input, random),
        };
    }
    input
}

/// Changes bytes with no regard for what they mean.
fn damage(mut input: Vec<u8>, random: &mut Pcg64) -> Vec<u8> {
    let at = random.random_range(0..=input.len());
    match (random.random_range(0..8), input.get_mut(at)) {
        (0, _) | (_, None) => input.truncate(at),
        (1, _) => input.insert(at, random.random()),
        (2 | 3, Some(byte)) => *byte = [0, 0x7f, 0x80, 0xff][random.random_range(0..4)],
        (_, Some(byte)) => *byte ^= 1 << random.random_range(0..8),
    }
    input
}

fn keep(seed: &mut Seed, input: Vec<u8>, random: &mut Pcg64) {
    if seed.inputs.len() > KEPT {
        seed.inputs.swap_remove(random.random_range(1..=KEPT));
    }
    seed.inputs.push(input);
}

/// A message without its numbers and quotations.
fn gist(message: &str) -> String {
    message.split(['`', '"']).step_by(2).flat_map(str::chars).filter(char::is_ascii_lowercase).collect()
}

/// Saves an input, and says how to run it again.
fn save(folder: &Path, number: usize, seed: &Seed, input: &[u8]) -> Result<String> {
    let path = folder.join(format!("panic-{number}"));
    fs::write(&path, input)?;
    Ok(format!("copy {} over {}, and run {}", path.display(), seed.file.display(), seed.job.display()))
}
