//! Which hit shaders go together.

use std::collections::BTreeSet;

use spirv::StorageClass::{self, HitAttributeKHR, IncomingRayPayloadKHR};
use spvray_module::{Packing, Shapes};

use super::Names;
use super::shaders::Entry;
use crate::job_file::HIT_STAGES;

/// The parts of a name that say nothing of a shader's purpose.
const STAGE_WORDS: [&str; 18] = [
    "rchit",
    "rahit",
    "rint",
    "chit",
    "ahit",
    "closest",
    "any",
    "hit",
    "closesthit",
    "anyhit",
    "intersection",
    "intersect",
    "main",
    "shader",
    "spv",
    "glsl",
    "hlsl",
    "slang",
];

pub struct HitGroup<'e> {
    pub name: String,
    pub shaders: Vec<&'e Entry>,
    /// Whether its shaders have different names, or one might have gone with another group.
    is_guess: bool,
}

impl HitGroup<'_> {
    pub fn has(&self, stage: &str) -> bool {
        self.shaders.iter().any(|shader| shader.stage == stage)
    }

    fn admits(&self, entry: &Entry) -> bool {
        !self.has(entry.stage) && self.shaders.iter().all(|shader| agree(shader, entry))
    }
}

/// Shaders that agree on their payload and attributes go together if they have one name. Each of the rest then joins the
/// group whose name is nearest, if there is just one.
pub fn find<'e>(entries: &'e [Entry], names: &mut Names) -> Vec<HitGroup<'e>> {
    let mut groups: Vec<HitGroup> = Vec::new();
    for entry in HIT_STAGES.into_iter().flat_map(|stage| entries.iter().filter(move |entry| entry.stage == stage)) {
        match groups.iter_mut().find(|group| group.admits(entry) && words(group.shaders[0]) == words(entry)) {
            Some(group) => group.shaders.push(entry),
            None => groups.push(HitGroup { name: String::new(), shaders: vec![entry], is_guess: false }),
        }
    }
    let mut settled: Vec<HitGroup> = Vec::new();
    for mut group in groups {
        let likeness = |other: &HitGroup| (&words(other.shaders[0]) & &words(group.shaders[0])).len();
        let mut hosts =
            Vec::from_iter(settled.iter_mut().filter(|it| group.shaders.iter().all(|entry| it.admits(entry))));
        let nearest = hosts.iter().map(|host| likeness(host)).max();
        hosts.retain(|host| Some(likeness(host)) == nearest);
        if let [host] = &mut hosts[..] {
            host.shaders.append(&mut group.shaders);
            host.is_guess = true;
        } else {
            let (name, is_guess) = (names.claim(&format!("{}_group", group.shaders[0].stem)), nearest.is_some());
            settled.push(HitGroup { name, is_guess, ..group });
        }
    }
    settled
}

/// Those of `shadow_sphere.rint` or `ShadowAnyHit`, in lower case.
fn words(entry: &Entry) -> BTreeSet<String> {
    let name = if entry.shader.module.entry_points().len() > 1 {
        entry.stem.as_ref()
    } else {
        entry.path.file_name().unwrap_or_default()
    };
    let (mut spaced, mut last) = (String::new(), ' ');
    for letter in name.to_string_lossy().chars() {
        if letter.is_uppercase() && last.is_lowercase() || letter.is_numeric() != last.is_numeric() {
            spaced.push(' ');
        }
        spaced.push(letter.to_ascii_lowercase());
        last = letter;
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty() && !STAGE_WORDS.contains(word)).map(String::from).collect()
}

/// Whether two shaders have the same scalars in their payloads and in their attributes, where both declare them.
fn agree(a: &Entry, b: &Entry) -> bool {
    let agree_on = |class| scalars(a, class).zip(scalars(b, class)).is_none_or(|(a, b)| a == b);
    agree_on(IncomingRayPayloadKHR) && agree_on(HitAttributeKHR)
}

fn scalars(Entry { shader, .. }: &Entry, class: StorageClass) -> Option<Vec<String>> {
    let variable = shader.module.interface(&shader.entry).ok()?.into_iter().find(|it| it.class == class)?;
    let shape = Shapes::new(&shader.module).of(variable.ty, Packing::Words).ok()?;
    (shape.leaf_count() <= 1 << 16).then(|| shape.leaves().into_iter().map(|(_, leaf)| leaf.to_string()).collect())
}

pub fn section(groups: &[HitGroup]) -> Option<String> {
    let line = |group: &HitGroup| {
        let shaders = Vec::from_iter(group.shaders.iter().map(|it| format!("{} = \"{}\"", it.stage, it.name)));
        let mark = if group.is_guess { " # a guess, from their names and interfaces" } else { "" };
        format!("\n{} = {{ {} }}{mark}", group.name, shaders.join(", "))
    };
    let lines = String::from_iter(groups.iter().map(line));
    (!groups.is_empty()).then(|| format!("# The shaders that run for one kind of surface.\n[groups]{lines}"))
}
