//! Which texels a lookup reads, and how it combines them.

use std::array;

use spirv::Dim;
use spvray_job::{AddressMode, BorderColor, CompareOp, Filter, Sampler};

use super::cube::Face;
use super::lod::Selection;
use super::view::Level;
use super::{Lookup, Sum, Texels, View, split, widen};

/// A device that rounds at all snaps the coordinates of a nearest lookup to so many bits of a texel.
const SNAP_BITS: u32 = 8;

impl View {
    /// The filtered texel. A comparison's result is its first component. Integers cannot be blended, so they are
    /// read from the nearest texel of the nearest level.
    pub fn sample(&self, texels: &impl Texels, sampler: &Sampler, lookup: &Lookup) -> [u32; 4] {
        let Some(site) = Site::new(self, texels, sampler, lookup) else { return [0; 4] };
        let Selection { filter, level, blend } = self.select_levels(sampler, lookup);
        if !self.holds_floats || (filter == Filter::Nearest && blend == 0.0) {
            return site.nearest(&self.levels[level + usize::from(blend > 0.5)]);
        }
        let mut sum = Sum::default();
        for (level, weight) in self.levels[level..].iter().zip([1.0 - blend, blend]) {
            match filter {
                _ if weight == 0.0 => {}
                Filter::Nearest => sum.add(weight, widen(site.nearest(level))),
                Filter::Linear => site.linear(level, weight, &mut sum),
            }
        }
        sum.texel()
    }

    /// One component of each of the four texels that a linear filter would read from the base level. With `offsets`,
    /// of the first texel at each offset. A comparison takes component 0.
    pub fn gather(
        &self,
        texels: &impl Texels,
        sampler: &Sampler,
        lookup: &Lookup,
        component: u32,
        offsets: Option<[[i32; 2]; 4]>,
    ) -> [u32; 4] {
        let Some(site) = Site::new(self, texels, sampler, lookup) else { return [0; 4] };
        let level = &self.levels[0];
        let [(i, _), (j, _), (k, _)] = site.footprint(level);
        let steps = offsets.filter(|_| site.face.is_none()).unwrap_or([[0, 1], [1, 1], [1, 0], [0, 0]]);
        steps.map(|[right, down]| {
            let position = [i + i64::from(right), j + i64::from(down), k];
            let texel = site.texel(level, array::from_fn(|axis| site.wrap(level, axis, position[axis])));
            self.swizzle.get(component as usize).map_or(0, |&swizzle| self.component(swizzle, texel))
        })
    }
}

impl Lookup {
    pub(super) fn direction(&self) -> [f64; 3] {
        array::from_fn(|axis| self.coordinate[axis].into())
    }
}

/// A lookup, narrowed down to one layer.
struct Site<'a, T> {
    view: &'a View,
    texels: &'a T,
    sampler: &'a Sampler,
    lookup: &'a Lookup,
    coordinate: [f32; 3],
    /// For a cube, the layer of its first face.
    layer: u32,
    face: Option<Face>,
}

impl<'a, T: Texels> Site<'a, T> {
    /// `None` if the view is empty.
    #[inline]
    fn new(view: &'a View, texels: &'a T, sampler: &'a Sampler, lookup: &'a Lookup) -> Option<Self> {
        view.levels.first().filter(|level| !level.extent.contains(&0))?;
        let last = view.elements().checked_sub(1)?;
        let element = |axis: usize| match view.arrayed {
            true => (lookup.coordinate[axis].round_ties_even() as u32).min(last),
            false => 0,
        };
        let face = (view.dim == Dim::DimCube).then(|| Face::of(lookup.direction()));
        let (coordinate, layer) = match face {
            Some(face) => (face.coordinate(lookup.direction()), 6 * element(3)),
            None => (array::from_fn(|axis| lookup.coordinate[axis]), element(view.axes())),
        };
        Some(Self { view, texels, sampler, lookup, coordinate, layer, face })
    }

    /// The coordinate in texels. It is scaled in single precision, as on a device, so that `i / width` comes to `i`.
    #[inline]
    fn unnormalized(&self, level: &Level, axis: usize) -> f64 {
        let scale = if self.sampler.unnormalized_coordinates { 1.0 } else { level.extent[axis] as f32 };
        let offset = if self.face.is_some() { 0 } else { self.lookup.offset[axis] };
        f64::from(self.coordinate[axis] * scale) + f64::from(offset)
    }

    #[inline]
    fn nearest(&self, level: &Level) -> [u32; 4] {
        let position = array::from_fn(|axis| {
            let (at, _) = split(self.unnormalized(level, axis), self.lookup.weight_bits.map(|_| SNAP_BITS));
            let last = i64::from(level.extent[axis]) - 1;
            self.wrap(level, axis, if self.face.is_some() { at.clamp(0, last) } else { at })
        });
        self.texel(level, position)
    }

    /// On each axis, the first of the two texels that a linear filter reads, and the weight of the second.
    #[inline]
    fn footprint(&self, level: &Level) -> [(i64, f64); 3] {
        array::from_fn(|axis| match axis < self.view.axes() {
            true => split(
                self.unnormalized(level, axis) - 0.5 + f64::from(self.lookup.nudge[axis]),
                self.lookup.weight_bits,
            ),
            false => (0, 0.0),
        })
    }

    /// A texel of no weight is not read, so an infinity in it does not turn the sum into NaN.
    #[inline]
    fn linear(&self, level: &Level, weight: f64, sum: &mut Sum) {
        let footprint = self.footprint(level);
        let taps = |axis: usize| {
            let (at, fraction) = footprint[axis];
            [(self.wrap(level, axis, at), 1.0 - fraction), (self.wrap(level, axis, at + 1), fraction)]
        };
        let (columns, rows, slices) = (taps(0), taps(1), taps(2));
        let counts = |&(_, weight): &(i64, f64)| weight != 0.0;
        for (k, gamma) in slices.into_iter().filter(counts) {
            for (j, beta) in rows.into_iter().filter(counts) {
                for (i, alpha) in columns.into_iter().filter(counts) {
                    sum.add(weight * gamma * beta * alpha, widen(self.texel(level, [i, j, k])));
                }
            }
        }
    }

    /// "Wrapping Operation". What is left outside the level is a border texel, or lies on another face.
    #[inline(always)]
    fn wrap(&self, level: &Level, axis: usize, at: i64) -> i64 {
        let side = i64::from(level.extent[axis]);
        let mirror = |at: i64| if at >= 0 { at } else { -1 - at };
        match self.sampler.address_modes[axis] {
            _ if axis >= self.view.axes() => 0,
            _ if (0..side).contains(&at) => at,
            _ if self.face.is_some() => at.clamp(-1, side),
            AddressMode::Repeat => at.rem_euclid(side),
            AddressMode::MirroredRepeat => side - 1 - mirror(at.rem_euclid(2 * side) - side),
            AddressMode::ClampToEdge => at.clamp(0, side - 1),
            AddressMode::ClampToBorder => at,
            AddressMode::MirrorClampToEdge => mirror(at).min(side - 1),
        }
    }

    /// "Texel Input Operations": the texel or what replaces it, and then the depth comparison.
    #[inline(always)]
    fn texel(&self, level: &Level, position: [i64; 3]) -> [u32; 4] {
        let mut texel = match self.face {
            Some(face) => self.cube_texel(level, face, [position[0], position[1]]),
            None => self.read(level, position, self.layer),
        };
        if let (Some(reference), Some(op)) = (self.lookup.reference, self.sampler.compare) {
            let reference = if self.view.format.is_unorm() { reference.clamp(0.0, 1.0) } else { reference };
            texel[0] = f32::from(compare(op, reference, f32::from_bits(texel[0]))).to_bits();
        }
        texel
    }

    #[inline(always)]
    fn read(&self, level: &Level, position: [i64; 3], layer: u32) -> [u32; 4] {
        match self.view.locate(level, position, layer) {
            Some(index) => self.texels.texel(index),
            None => self.border(),
        }
    }

    /// "Cube Map Edge Handling". No texel lies beyond a corner, so the three that meet there are averaged.
    fn cube_texel(&self, level: &Level, face: Face, [i, j]: [i64; 2]) -> [u32; 4] {
        let side = i64::from(level.extent[0]);
        if (0..side).contains(&i) && (0..side).contains(&j) {
            return self.read(level, [i, j, 0], self.layer + face.0);
        }
        let read = |position| {
            let (face, [i, j]) = face.fold(position, side);
            self.read(level, [i, j, 0], self.layer + face.0)
        };
        let [near_i, near_j] = [i, j].map(|at| at.clamp(0, side - 1));
        if i == near_i || j == near_j {
            return read([i, j]);
        }
        if !self.view.holds_floats {
            return read([near_i, near_j]);
        }
        let mut sum = Sum::default();
        for position in [[near_i, near_j], [i, near_j], [near_i, j]] {
            sum.add(1.0 / 3.0, widen(read(position)));
        }
        sum.texel()
    }

    /// The border colour replaces only the channels that the format has.
    fn border(&self) -> [u32; 4] {
        let one = if self.view.holds_floats { 1f32.to_bits() } else { 1 };
        let colour = match self.sampler.border_color {
            BorderColor::TransparentBlack => [0; 4],
            BorderColor::OpaqueBlack => [0, 0, 0, one],
            BorderColor::OpaqueWhite => [one; 4],
        };
        array::from_fn(|channel| if channel < self.view.format.channels() { colour } else { [0, 0, 0, one] }[channel])
    }
}

fn compare(op: CompareOp, reference: f32, depth: f32) -> bool {
    match op {
        CompareOp::Never => false,
        CompareOp::Less => reference < depth,
        CompareOp::Equal => reference == depth,
        CompareOp::LessOrEqual => reference <= depth,
        CompareOp::Greater => reference > depth,
        CompareOp::NotEqual => reference != depth,
        CompareOp::GreaterOrEqual => reference >= depth,
        CompareOp::Always => true,
    }
}
