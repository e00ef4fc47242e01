//! Finds the results that depend on a freedom, by running the whole job as GPUs that use only that one.

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use spvray_interp::vary::Freedom::{self, *};
use spvray_interp::vary::{Element, Freedoms, Reference, Variation};
use spvray_interp::{Options, Progress, Result};
use spvray_job::Job;

use super::comparison::{Comparison, Note, Sheet, Verdict};
use super::lens::{Lens, padded};

/// A GPU of each severity is tried for each freedom.
const SEVERITIES: [f32; 4] = [0.0, 0.1, 0.2, 0.3];

/// An element that some run moves by more than rounding is explained by all the freedoms that moved it, and its
/// "device" value is the furthest that it went. `progress` counts to 100.
///
/// Returns also the freedoms under which a run did not end.
pub fn dependence(job: Arc<Job>, options: &Options, seed: u64, progress: Progress) -> Result<(Comparison, Freedoms)> {
    let mut reference = Reference::new(job.clone(), options)?;
    for step in &job.steps {
        reference.step(step, &|_| {})?;
        reference.settle([]);
    }
    let outputs = reference.outputs();
    let sheet = |&resource| {
        let bytes = reference.read(resource);
        let lens = Lens::new(&reference, resource, &bytes, &Vec::new().into());
        (resource, Sheet::new(&reference, resource, bytes.clone(), bytes, lens))
    };
    let mut sheets: BTreeMap<_, _> = outputs.iter().map(sheet).collect();
    let (freedoms, mut random, mut endless) = (reference.freedoms(), Pcg32::seed_from_u64(seed), Freedoms::NONE);
    let (known, mut leads) = (reference.outcome().findings, Vec::new());
    for severity in SEVERITIES {
        let variation = Variation { seed: random.random(), severity, ..Variation::default() };
        let tried: Vec<_> =
            [Freedoms::NONE].into_iter().chain(freedoms.iter().map(|it| baseline(it, freedoms).with(it))).collect();
        let runs =
            reference.rerun(&Vec::from_iter(tried.iter().map(|&freedoms| Variation { freedoms, ..variation })))?;
        let run = |freedoms| tried.iter().position(|&it| it == freedoms).and_then(|index| runs[index].outputs.as_ref());
        for finding in runs.iter().flat_map(|run| &run.findings) {
            if known.iter().chain(&leads).all(|it| (it.kind, &it.at) != (finding.kind, &finding.at)) {
                leads.push(finding.clone());
            }
        }
        for freedom in freedoms.iter() {
            let Some(without) = run(baseline(freedom, freedoms)) else { continue };
            let Some(with) = run(baseline(freedom, freedoms).with(freedom)) else {
                endless = endless.with(freedom);
                continue;
            };
            for (((&resource, sheet), without), with) in sheets.iter_mut().zip(without).zip(with) {
                if without != with {
                    note_changes(sheet, reference.elements(resource), [without, with], freedom);
                }
            }
        }
        progress(100 / SEVERITIES.len() as u64);
    }
    Ok((Comparison { reference, sheets, max_unstable: 1.0, leads }, endless))
}

/// The freedoms of the run that one with `freedom` is measured against. A ray that varies at all meets its candidates
/// in another order than the reference's, so both runs must share that order.
fn baseline(freedom: Freedom, relevant: Freedoms) -> Freedoms {
    match freedom {
        Duplicates | Tie | Edge | Precision if relevant.has(CandidateOrder) => CandidateOrder.into(),
        _ => Freedoms::NONE,
    }
}

fn note_changes(sheet: &mut Sheet, elements: impl Iterator<Item = Element>, runs: [&[u8]; 2], freedom: Freedom) {
    let lens = sheet.lens;
    for element in elements {
        let (ty, range) = (element.ty, element.offset..element.offset + element.ty.size());
        let [without, with] = runs.map(|bytes| padded(&bytes[range.clone()]));
        if without == with || lens.is_close(ty, &lens.sample(ty, &without, None), &lens.value(ty, &with)) {
            continue;
        }
        let reference = padded(&sheet.reference[range.clone()]);
        let note = Note { verdict: Verdict::Match, element, reference, device: reference };
        let note = sheet.notes.entry(element.offset).or_insert(note);
        note.verdict = Verdict::Explained(note.verdict.freedoms().with(freedom));
        if (Note { device: with, ..*note }).difference() > note.difference() {
            note.device = with;
            sheet.device[range].copy_from_slice(&with[..ty.size()]);
        }
    }
}
