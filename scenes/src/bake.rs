//! Opacity micromaps, baked from a texture's alpha.
//!
//! With four states, a micro-triangle is opaque or transparent only if every texel that a linear filter could read
//! within it agrees. So an any-hit shader that tests the first mip level sees the same picture with and without it.

use std::ops::Range;

use glam::DVec2;
use rayon::prelude::*;
use spvray_accel::{MicroState, micro_index};
use spvray_job::{AddressMode, Image, Micromap, MicromapTriangle};

/// Which texels pass an alpha test.
pub struct Coverage {
    size: [usize; 2],
    modes: [AddressMode; 2],
    /// For each corner of a texel, how many pass above it and to its left.
    sums: Vec<u32>,
}

impl Coverage {
    /// Of the first layer and level of an image of floats. The modes have no border.
    pub fn new(image: &Image, modes: [AddressMode; 2], passes: impl Fn(f32) -> bool) -> Self {
        let [width, height, _] = image.extent.map(|side| side as usize);
        let mut sums = vec![0; (width + 1) * (height + 1)];
        for y in 0..height {
            let mut in_row = 0;
            for x in 0..width {
                in_row += u32::from(passes(f32::from_bits(image.texel(&image.bytes, [x as u32, y as u32, 0])[3])));
                sums[(y + 1) * (width + 1) + x + 1] = sums[y * (width + 1) + x + 1] + in_row;
            }
        }
        Self { size: [width, height], modes, sums }
    }

    /// `format` is 1 for two states and 2 for four. A triangle of one state gets a special index.
    pub fn bake(&self, triangles: &[[[f32; 2]; 3]], level: u16, format: u16) -> Micromap {
        let blank = MicromapTriangle { offset: 0, level, format };
        let baked: Vec<_> = triangles.par_iter().map(|uvs| self.triangle(uvs, blank)).collect();
        let (mut indices, mut listed, mut data) = (Vec::new(), Vec::new(), Vec::new());
        for (uniform, bytes) in baked {
            indices.push(uniform.map_or(listed.len() as i32, |state| !(state as i32)));
            if uniform.is_none() {
                listed.push(MicromapTriangle { offset: data.len() as u32, ..blank });
                data.extend(bytes);
            }
        }
        Micromap { indices: Some(indices), base_triangle: 0, triangles: listed.into(), data: data.into() }
    }

    /// Gives the state that all its micro-triangles have, if there is one, and their bytes.
    fn triangle(&self, uvs: &[[f32; 2]; 3], kind: MicromapTriangle) -> (Option<MicroState>, Vec<u8>) {
        let (side, size) = (1u32 << kind.level, DVec2::from(self.size.map(|side| side as f64)));
        let [first, second, third] = uvs.map(|uv| DVec2::from(uv.map(f64::from)) * size);
        let (mut bytes, mut seen) = (vec![0; kind.size()], [false; 4]);
        for (u, v) in (0..side).flat_map(|v| (0..side - v).map(move |u| (u, v))) {
            let inverted = (u + v + 1 < side).then_some([u + 1, v + 1]);
            for apex in [[u, v]].into_iter().chain(inverted) {
                let weights = [apex, [u + 1, v], [u, v + 1]].map(|it| DVec2::from(it.map(f64::from)) / f64::from(side));
                let state = self.state(weights.map(|it| first + (second - first) * it.x + (third - first) * it.y));
                let state = if kind.format == 1 { state.settled() } else { state };
                let index = micro_index((weights.iter().sum::<DVec2>() / 3.0).as_vec2().into(), kind.level as u8);
                let bit = index as usize * usize::from(kind.format);
                bytes[bit / 8] |= (state as u8) << (bit % 8);
                seen[state as usize] = true;
            }
        }
        let mut states = MicroState::ALL.into_iter().filter(|&state| seen[state as usize]);
        (states.next().filter(|_| states.next().is_none()), bytes)
    }

    /// The corners are in texels. An unknown state leans as the texel at the centre does.
    fn state(&self, [a, b, c]: [DVec2; 3]) -> MicroState {
        let centre = (a + b + c) / 3.0;
        let (passing, all) = self.count(a.min(b).min(c) - 0.5, a.max(b).max(c) + 0.5);
        match passing {
            0 => MicroState::Transparent,
            _ if passing == all => MicroState::Opaque,
            _ if self.count(centre, centre).0 == 0 => MicroState::UnknownTransparent,
            _ => MicroState::UnknownOpaque,
        }
    }

    /// How many of the texels that a rectangle touches pass, and how many it touches.
    fn count(&self, low: DVec2, high: DVec2) -> (usize, usize) {
        let [columns, rows] = [0, 1].map(|axis| self.spans(axis, low[axis], high[axis]));
        let sum = |x: usize, y: usize| self.sums[y * (self.size[0] + 1) + x] as usize;
        let pieces = rows.iter().flat_map(|ys| columns.iter().map(move |xs| (xs, ys)));
        pieces.fold((0, 0), |(passing, all), (xs, ys)| {
            let here = sum(xs.end, ys.end) + sum(xs.start, ys.start) - sum(xs.start, ys.end) - sum(xs.end, ys.start);
            (passing + here, all + xs.len() * ys.len())
        })
    }

    /// The texels along one axis that a stretch lands on once it is wrapped, or more.
    fn spans(&self, axis: usize, low: f64, high: f64) -> [Range<usize>; 2] {
        let (size, ends) = (self.size[axis] as i64, [low, high].map(|it| i64::from(it.floor() as i32)));
        let [first, last] = match self.modes[axis] {
            AddressMode::Repeat | AddressMode::MirroredRepeat => ends,
            AddressMode::ClampToEdge | AddressMode::ClampToBorder => ends.map(|it| it.clamp(0, size - 1)),
            AddressMode::MirrorClampToEdge => ends.map(|it| it.clamp(-size, size - 1)),
        };
        let (turn, [start, end]) = (first.div_euclid(size), [first, last].map(|it| it.rem_euclid(size) as usize));
        let (turns, size) = (last.div_euclid(size) - turn, self.size[axis]);
        match (turns, self.modes[axis] == AddressMode::Repeat, turn % 2 == 0) {
            (0, true, _) | (0, _, true) => [start..end + 1, 0..0],
            (0, false, false) => [size - 1 - end..size - start, 0..0],
            (1, true, _) => [start..size, 0..end + 1],
            (1, false, true) => [start..size, size - 1 - end..size],
            (1, false, false) => [0..size - start, 0..end + 1],
            _ => [0..size, 0..0],
        }
    }
}
