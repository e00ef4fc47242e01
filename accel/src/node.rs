//! Eight-wide nodes, and the test of a ray against their boxes.

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3A;

use crate::bounds::Bounds;

pub(crate) const WIDTH: usize = 8;

/// The most primitives or geometries in a bottom level, and the most instances in a top level.
pub const MAX_PRIMITIVES: usize = 1 << 28;

/// What a [`Link`] leads to.
pub(crate) mod tag {
    /// Nothing: the bottom of a stack, or a node's unused slot.
    pub const END: u8 = 0;
    pub const TOP_NODE: u8 = 1;
    pub const INSTANCE: u8 = 2;
    pub const BOTTOM_NODE: u8 = 3;
    pub const BOX: u8 = 4;
    /// A leaf of one triangle. The seven tags above it are leaves of two to eight.
    pub const TRIANGLES: u8 = 8;
}

/// A [`tag`] in the low four bits, and above them an index into the array of such things.
#[derive(Clone, Copy, Default)]
pub(crate) struct Link(pub u32);

impl Link {
    pub const END: Self = Self(tag::END as u32);

    pub fn new(tag: u8, index: usize) -> Self {
        Self((index as u32) << 4 | u32::from(tag))
    }

    pub fn triangles(leaf: usize, count: usize) -> Self {
        Self::new(tag::TRIANGLES + count as u8 - 1, leaf)
    }

    #[inline(always)]
    pub fn tag(self) -> u8 {
        self.0 as u8 & 15
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 >> 4) as usize
    }

    /// A bit for each triangle of a leaf.
    #[inline(always)]
    pub fn slots(self) -> u8 {
        u8::MAX >> (!self.0 & 7)
    }
}

#[derive(Clone)]
#[repr(C, align(64))]
pub(crate) struct Node {
    /// By axis, then minimum or maximum, then child. An unused slot has an empty box, which no ray meets.
    planes: [[[f32; WIDTH]; 2]; 3],
    /// The bits of each child's [`Link`].
    pub children: [u32; WIDTH],
    /// By [`SlabRay::octant`]: the slots from the farthest to the nearest, four bits each, the first in the low bits.
    /// Every ray of an octant visits them in this order, which is what lets such rays share the work.
    pub orders: [u32; 8],
}

impl Node {
    pub const EMPTY: Self = Self {
        planes: [[[f32::INFINITY; WIDTH], [f32::NEG_INFINITY; WIDTH]]; 3],
        children: [0; WIDTH],
        orders: [0x7654_3210; 8],
    };

    #[inline(always)]
    pub fn child(&self, slot: usize) -> (Bounds, Link) {
        let corner = |side: usize| self.planes.each_ref().map(|axis| axis[side][slot]).into();
        (Bounds { min: corner(0), max: corner(1) }, Link(self.children[slot]))
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, bounds: Bounds, child: Link) {
        for (axis, [min, max]) in self.planes.iter_mut().enumerate() {
            (min[slot], max[slot]) = (bounds.min[axis], bounds.max[axis]);
        }
        self.children[slot] = child.0;
    }
}

/// Where a node's minima and maxima start, among its planes on one axis.
#[derive(Clone, Copy, Default)]
enum Side {
    #[default]
    Min = 0,
    Max = WIDTH as isize,
}

/// A ray prepared for box tests that err towards a hit, so long as a box is within `f32::MAX` of its origin.
#[derive(Clone, Copy, Default)]
pub(crate) struct SlabRay {
    entry_origin: Vec3A,
    exit_origin: Vec3A,
    entry_scale: Vec3A,
    exit_scale: Vec3A,
    /// By axis, the side on which the ray enters a box and the side on which it leaves.
    sides: [[Side; 2]; 3],
    octant: u8,
}

impl SlabRay {
    /// A distance to a plane is rounded in the reciprocal, in applying this, and in the subtraction: 1.5 EPSILON in
    /// all, or 4.5 when the reciprocal is subnormal. The last rounding is monotonic, and so reorders nothing.
    const SLACK: f32 = 5.0 * f32::EPSILON;

    /// Whether the two describe a line. Only then may they be given to [`Self::new`].
    #[inline(always)]
    pub fn is_line(origin: Vec3A, direction: Vec3A) -> bool {
        origin.is_finite() & direction.is_finite() & (direction != Vec3A::ZERO)
    }

    /// Every box is treated as larger by `padding` on each side.
    #[inline(always)]
    pub fn new(origin: Vec3A, direction: Vec3A, padding: f32) -> Self {
        const F: [Side; 2] = [Side::Min, Side::Max];
        const B: [Side; 2] = [Side::Max, Side::Min];
        const SIDES: [[[Side; 2]; 3]; 8] =
            [[F, F, F], [B, F, F], [F, B, F], [B, B, F], [F, F, B], [B, F, B], [F, B, B], [B, B, B]];
        let reciprocal = Vec3A::ONE / direction;
        let octant = reciprocal.cmplt(Vec3A::ZERO).bitmask() as usize % 8;
        let ahead = Vec3A::splat(padding).copysign(reciprocal);
        // A ray that merely creeps along an axis must not enter that slab at infinity.
        let finite = |v: Vec3A| v.max(Vec3A::MIN).min(Vec3A::MAX);
        let entry_scale = Vec3A::select(direction.cmpeq(Vec3A::ZERO), reciprocal, finite(reciprocal));
        Self {
            entry_origin: finite(origin + ahead),
            exit_origin: finite(origin - ahead),
            entry_scale: entry_scale * (1.0 - Self::SLACK),
            exit_scale: reciprocal * (1.0 + Self::SLACK),
            sides: SIDES[octant],
            octant: octant as u8,
        }
    }

    /// A bit for each axis along which the ray runs backwards.
    #[inline(always)]
    pub fn octant(&self) -> usize {
        usize::from(self.octant) % 8
    }

    /// A fat ray that meets every box which one of `rays` meets, rounding and all, or `None` if they fan out so widely
    /// that it would meet too many. They must share an octant.
    #[inline(always)]
    pub fn beam<'a>(mut rays: impl Iterator<Item = &'a Self>) -> Option<Self> {
        const WIDEST_FAN: f32 = 0.125;
        // Mirrored into the first octant, it enters boxes early by starting in front and moving fast, and leaves late.
        let mut beam = *rays.next()?;
        let mirror = Vec3A::ONE.copysign(beam.entry_scale);
        let mirrored =
            |ray: &Self| [ray.entry_origin, ray.exit_origin, ray.entry_scale, ray.exit_scale].map(|v| v * mirror);
        let [mut front, mut back, mut fast, mut slow] = mirrored(&beam);
        for ray in rays {
            let [entry_origin, exit_origin, entry_scale, exit_scale] = mirrored(ray);
            (front, back) = (front.max(entry_origin), back.min(exit_origin));
            (fast, slow) = (fast.min(entry_scale), slow.max(exit_scale));
        }
        // A ray's distance to a plane just behind it can underflow to zero, and then the ray meets that box.
        back -= f32::MIN_POSITIVE / fast;
        [beam.entry_origin, beam.exit_origin, beam.entry_scale, beam.exit_scale] =
            [front, back, fast, slow].map(|v| v * mirror);
        let (most, least) = (fast.recip(), slow.recip());
        ((most - least).max_element() < WIDEST_FAN * most.max_element()).then_some(beam)
    }

    /// Where the part of the ray within `interval` enters and leaves each child's box. It meets those that it enters
    /// no later than it leaves. The interval must be finite, and start at +0 or later.
    #[inline(always)]
    pub fn clip<S: Simd>(&self, simd: S, node: &Node, interval: &[f32; 2]) -> [f32x8<S>; 2] {
        let (mut entry, mut exit) = (f32x8::splat(simd, interval[0]), f32x8::splat(simd, interval[1]));
        for axis in 0..3 {
            let planes = node.planes[axis].as_flattened();
            let near = f32x8::from_slice(simd, &planes[self.sides[axis][0] as usize..][..WIDTH]);
            let far = f32x8::from_slice(simd, &planes[self.sides[axis][1] as usize..][..WIDTH]);
            let near = (near - self.entry_origin[axis]) * self.entry_scale[axis];
            let far = (far - self.exit_origin[axis]) * self.exit_scale[axis];
            // A ray lying in a plane gives 0 × ∞, and that NaN must be passed over. The x86 instructions behind the
            // plain forms return their second operand then, and the precise forms would cost three times as much.
            (entry, exit) = if cfg!(target_arch = "x86_64") {
                (near.max(entry), far.min(exit))
            } else {
                (near.max_precise(entry), far.min_precise(exit))
            };
        }
        [entry, exit]
    }
}
