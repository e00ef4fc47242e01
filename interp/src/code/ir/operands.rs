//! The operands of effects, by name. Translation writes them down as values, and execution reads them as registers.
//!
//! An effect's operands are one flat list of words, so that the passes need not know them. A struct here names the
//! first words of such a list, and [`super::Effect`] says what follows.

use spvray_accel::Ray;

macro_rules! operands {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident $([$count:literal])?,)* })*) => {$(
        $(#[$doc])*
        pub struct $name<T> {
            $($(#[$field_doc])* pub $field: operands!(@type $($count)?),)*
        }

        // `derive` cannot see through the macro in the fields' types.
        impl<T: Copy> Copy for $name<T> {}

        impl<T: Copy> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        #[allow(dead_code, reason = "no struct needs every method")]
        impl<T: Copy> $name<T> {
            /// Reads the start of a list, and returns also the rest.
            #[inline(always)]
            pub fn split(mut words: &[T]) -> (Self, &[T]) {
                (Self { $($field: operands!(@take words $($count)?),)* }, words)
            }

            #[inline(always)]
            pub fn of(words: &[T]) -> Self {
                Self::split(words).0
            }

            #[inline(always)]
            pub fn map<U>(self, each: impl Fn(T) -> U) -> $name<U> {
                $name { $($field: operands!(@map self.$field, each $(, $count)?),)* }
            }

            #[inline(always)]
            pub fn for_each_with<U: Copy>(self, other: $name<U>, mut each: impl FnMut(T, U)) {
                $(for pair in operands!(@words self.$field $(, $count)?).into_iter().zip(operands!(@words other.$field $(, $count)?)) {
                    each(pair.0, pair.1);
                })*
            }

            /// The list that starts with these.
            pub fn followed_by(self, rest: &[T]) -> Vec<T> {
                [$(&operands!(@words self.$field $(, $count)?)[..],)* rest].concat()
            }
        }
    )*};
    (@type) => { T };
    (@type $count:literal) => { [T; $count] };
    (@take $words:ident) => { take::<T, 1>(&mut $words)[0] };
    (@take $words:ident $count:literal) => { take::<T, $count>(&mut $words) };
    (@map $field:expr, $each:ident) => { $each($field) };
    (@map $field:expr, $each:ident, $count:literal) => { $field.map(&$each) };
    (@words $field:expr) => { [$field] };
    (@words $field:expr, $count:literal) => { $field };
}

#[inline(always)]
fn take<T: Copy, const N: usize>(words: &mut &[T]) -> [T; N] {
    let (first, rest) = words.split_first_chunk().expect("translation gives an effect all its operands");
    *words = rest;
    *first
}

operands! {
    /// See [`super::Space`]. A device address has its low word in `base`, and its high word in `offset`.
    PointerOperands { base, offset, }

    SizeOperands { image, level, }
    TexelOperands { image, coordinate[4], level, }
    /// Those that the instruction lacks are zero.
    SampleOperands { image, sampler, coordinate[4], level, dx[3], dy[3], offset[3], reference, min_lod, }
    GatherOperands { component, }

    RayOperands { scene, flags, cull_mask, origin[3], t_min, direction[3], t_max, time, }
    TraceOperands {
        scene, flags, cull_mask, sbt_offset, sbt_stride, miss_index, origin[3], t_min, direction[3], t_max, time,
    }
    HitObjectOperands {
        scene, flags, cull_mask, origin[3], t_min, direction[3],
        /// For a hit, its `t`.
        t_max,
        time, instance, geometry, primitive, hit_kind, record,
        /// The index of the intersection shader that gave the attributes, plus one; or else 0.
        reporter,
        attribute_count, state,
    }
    PrimitiveOperands { scene, instance, geometry, primitive, }
    CallOperands { sbt_index, }
    ReportOperands { t, hit_kind, }
    QueryOperands {
        /// Which of the frame's queries.
        number,
    }
    GenerateOperands { t, }

    ShuffleOperands {
        /// In the subgroup.
        lane,
        /// The origin that the results get if that lane is inactive.
        inactive_origin,
    }
    CheckOperands { broken, }
}

impl<T: Copy> PointerOperands<T> {
    pub fn new([base, offset]: [T; 2]) -> Self {
        Self { base, offset }
    }

    pub fn words(self) -> [T; 2] {
        [self.base, self.offset]
    }
}

impl<T: Copy> RayOperands<T> {
    /// The ray whose words `bits` gives, with the flags that its pipeline adds.
    #[inline(always)]
    pub fn to_ray(self, added_flags: u32, bits: impl Fn(T) -> u32) -> Ray {
        let float = |operand| f32::from_bits(bits(operand));
        let vector = |[x, y, z]: [T; 3]| [float(x), float(y), float(z)];
        Ray {
            origin: vector(self.origin),
            direction: vector(self.direction),
            t_min: float(self.t_min),
            t_max: float(self.t_max),
            flags: bits(self.flags) | added_flags,
            cull_mask: bits(self.cull_mask),
            time: float(self.time),
        }
    }
}

impl<T: Copy> TraceOperands<T> {
    pub fn ray(self) -> RayOperands<T> {
        let Self { scene, flags, cull_mask, origin, t_min, direction, t_max, time, .. } = self;
        RayOperands { scene, flags, cull_mask, origin, t_min, direction, t_max, time }
    }
}

impl<T: Copy> HitObjectOperands<T> {
    pub fn ray(self) -> RayOperands<T> {
        let Self { scene, flags, cull_mask, origin, t_min, direction, t_max, time, .. } = self;
        RayOperands { scene, flags, cull_mask, origin, t_min, direction, t_max, time }
    }
}
