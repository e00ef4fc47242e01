//! Images that do not match their references: showing how they differ, and making them the references.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use spvray_job::{Condition, Expectation, Format, Image, Job, Rendered, Step};
use spvray_report::files::{file_stem, write_files, write_results};
use spvray_report::run::Run;
use spvray_scenes::inputs::{self, Role};
use spvray_scenes::{Error, Result, pictures};

/// The references that earlier jobs use. Writing one of those would break a job that has just passed.
#[derive(Default)]
pub struct Blessings(Mutex<HashSet<PathBuf>>);

impl Blessings {
    /// Writes the references that `run` did not match, and returns their paths.
    pub fn write(&self, job: &Job, run: &Run, notes: &mut Vec<String>) -> Result<Vec<PathBuf>> {
        let mut taken = self.0.lock().expect("no thread panics with the lock");
        let mut files: Vec<(PathBuf, _)> = Vec::new();
        for rendered in mismatches(run) {
            let path = &rendered.reference.path;
            let obstacle = if run.unexpected().next().is_some() {
                Some("the job has a finding")
            } else if run.failures().len() > mismatches(run).count() {
                Some("the job fails in another way too")
            } else if inputs::role_of(path) == Some(Role::Input) {
                Some("a job reads it as an input")
            } else {
                taken.contains(&identity(path)).then_some("an earlier job uses it")
            };
            if let Some(obstacle) = obstacle {
                notes.push(format!("{} is not blessed, since {obstacle}", path.display()));
            } else if files.iter().all(|(known, _)| identity(known) != identity(path)) {
                files.push((path.clone(), encode(&pictures::stacked(&job.images[rendered.image]), rendered)?));
            }
        }
        write_files(&files)?;
        taken.extend(job.steps.iter().filter_map(|step| match step {
            Step::Expect(Expectation { condition: Condition::Reference(reference), .. }) => {
                reference.path.exists().then(|| identity(&reference.path))
            }
            _ => None,
        }));
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn mismatches(run: &Run) -> impl Iterator<Item = &Rendered> {
    run.outcome.failures.iter().filter_map(|failure| failure.rendered.as_deref())
}

fn encode(image: &Image, Rendered { bytes, reference, .. }: &Rendered) -> Result<Vec<u8>> {
    match reference.path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("png") => pictures::encode_png(image, bytes),
        Some("exr") => pictures::encode_exr(image, bytes),
        _ => Err(Error::in_file(&reference.path, "only a .png or an .exr can be blessed")),
    }
}

/// A note, if an image does not match the reference that was just made of it.
pub fn in_vain(run: &Run, blessed: &[PathBuf]) -> Option<String> {
    let path = mismatches(run).map(|rendered| &rendered.reference.path).find(|path| blessed.contains(path))?;
    Some(format!(
        "{} still does not match. A PNG has 8 bits a channel, so finer images need an .exr or a tolerance; \
         and an image that changes, between runs or between steps, needs more than one reference can give",
        path.display()
    ))
}

/// Writes each image that did not match as `NAME.png` and `NAME.exr`, and its difference as `NAME.diff.png`.
pub fn write_differences(job: &Job, run: &Run, folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    // An image may be checked in every frame. Its first failure with each reference tells the most.
    let mut counts = HashMap::new();
    for rendered in mismatches(run).filter(|it| seen.insert((it.image, &it.reference.path))) {
        let image = &pictures::stacked(&job.images[rendered.image]);
        let stem = match *counts.entry(rendered.image).and_modify(|count| *count += 1).or_insert(1) {
            1 => file_stem(&image.name),
            count => format!("{}.{count}", file_stem(&image.name)),
        };
        files.push((folder.join(format!("{stem}.png")), pictures::encode_png(image, &rendered.bytes)?));
        files.push((folder.join(format!("{stem}.exr")), pictures::encode_exr(image, &rendered.bytes)?));
        if image.extent[..2] == rendered.reference.extent {
            files.push((folder.join(format!("{stem}.diff.png")), difference(image, rendered)?));
        }
    }
    write_results(&files)?;
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

/// The reference in dim grey, under the pixels that are out of tolerance: red for the least error, to yellow for the most.
fn difference(image: &Image, Rendered { bytes, reference, .. }: &Rendered) -> Result<Vec<u8>> {
    let format = image.format;
    let error = |(index, texel): (usize, &[u8])| {
        let got = format.decode(texel).map(|bits| format.component().decode(bits.into()).to_f64() as f32);
        let counted = (0..format.channels()).filter(|&channel| reference.tolerance[channel].absolute.is_finite());
        let errors = counted.map(|channel| (got[channel] - reference.texels[index][channel]).abs());
        (!reference.admits(index, format, texel)).then(|| errors.max_by(f32::total_cmp).unwrap_or(0.0))
    };
    let errors: Vec<_> = bytes.chunks_exact(format.texel_size()).enumerate().map(error).collect();
    let worst = errors.iter().flatten().copied().filter(|error| error.is_finite()).fold(f32::MIN_POSITIVE, f32::max);
    let pixel = |(error, expected): (&Option<f32>, &[f32; 4])| match error {
        Some(error) => [255, (255.0 * (error / worst).min(1.0)) as u8, 0, 255],
        None => {
            let colors = &expected[..format.channels().min(3)];
            let grey = (110.0 * (colors.iter().sum::<f32>() / colors.len() as f32).clamp(0.0, 1.0).sqrt()) as u8;
            [grey, grey, grey, 255]
        }
    };
    let pixels: Vec<_> = errors.iter().zip(reference.texels.iter()).flat_map(pixel).collect();
    let picture = Image { name: image.name.clone(), format: Format::R8G8B8A8_UNORM, bytes: Vec::new(), ..*image };
    pictures::encode_png(&picture, &pixels)
}
