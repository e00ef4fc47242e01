//! What a trace keeps of its rays, for the shaders that it runs.

use spvray_accel::Hit;
use spvray_job::{Handle, Shader};

use super::hit_words::{self};
use super::ray_state::Rays;
use super::transfer::PassedData;
use crate::bind::table::Terms;
use crate::code::declared::Declared;
use crate::code::lanes::{LANES, Mask, Register};
use crate::code::site::Spot;

#[derive(Default)]
pub struct Traversal<'a> {
    /// Their `hits` are what shaders are shown: the candidates, and at the end the closest hits.
    pub rays: Rays<'a>,
    /// As the shader passed them.
    pub flags: Register,
    pub sbt_offset: Register,
    pub sbt_stride: Register,
    pub miss_index: Register,
    /// What goes with the hits that shaders are shown, and with the committed ones.
    pub reported: Reported,
    pub committed: Reported,
    /// The verdicts of the any-hit shaders that have just run.
    pub ignored: Mask,
    pub terminated: Mask,
    /// The trace instruction, and the payload that it sent.
    pub origin: Option<(Spot, Option<&'a Declared>)>,
    pub from_objects: Option<FromObjects>,
}

/// What hit objects say, where a trace would work it out.
pub struct FromObjects {
    pub records: Register,
    pub attribute_counts: Register,
}

/// What intersection shaders gave with their hits.
pub struct Reported {
    pub attributes: PassedData,
    pub kinds: Register,
    pub shaders: [Option<Handle<Shader>>; LANES],
}

impl Default for Reported {
    fn default() -> Self {
        Self { attributes: PassedData::default(), kinds: Register::ZERO, shaders: [None; LANES] }
    }
}

impl Traversal<'_> {
    pub fn hit_kind(&self, lane: usize) -> u32 {
        match &self.rays.hits[lane] {
            hit if hit.triangle && self.from_objects.is_none() => hit_words::triangle_kind(hit),
            _ => self.reported.kinds[lane],
        }
    }

    pub fn triangles(&self, mask: Mask) -> Mask {
        mask.such_that(|lane| self.rays.hits[lane].triangle)
    }

    #[inline]
    pub fn record_terms(&self, lane: usize) -> Terms {
        self.terms_of(lane, &self.rays.hits[lane])
    }

    #[inline]
    pub fn terms_of(&self, lane: usize, hit: &Hit) -> Terms {
        Terms {
            instance_offset: self.rays.scenes[lane].map_or(0, |scene| scene.instance(hit.instance).sbt_offset),
            geometry: hit.geometry,
            stride: self.sbt_stride[lane] & 0xF,
            offset: self.sbt_offset[lane] & 0xF,
        }
    }

    /// Makes the closest hits the ones that shaders are shown, and returns the lanes that have one.
    pub fn conclude(&mut self, mask: Mask) -> Mask {
        std::mem::swap(&mut self.reported, &mut self.committed);
        let Rays { cursors, hits, .. } = &mut self.rays;
        mask.such_that(|lane| cursors[lane].committed().map(|&closest| hits[lane] = closest).is_some())
    }

    /// Commits the candidates that no any-hit shader has ignored. Returns those, and the ones that are now closest.
    pub fn confirm(&mut self, mask: Mask) -> (Mask, Mask) {
        let (accepted, Rays { cursors, hits, .. }) = (mask - std::mem::take(&mut self.ignored), &mut self.rays);
        let closest = accepted.such_that(|lane| cursors[lane].commit(hits[lane]));
        std::mem::take(&mut self.terminated).for_each(|lane| cursors[lane].end());
        (accepted, closest)
    }
}
