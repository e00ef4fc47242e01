//! Rays against geometry: Vulkan's two-level acceleration structures, and the rules of its Ray Traversal chapter.
//!
//! Build a [`Blas`] from triangles and boxes, place it in a [`Tlas`], and walk a [`Ray`] through that with a
//! [`Cursor`]. The cursor stops wherever a shader has to decide, so it serves pipelines and ray queries alike.
//! This crate has never heard of SPIR-V modules, shaders or files.
//!
//! Start reading at `cursor.rs`, which holds the steps of a traversal, and `wave.rs`, which schedules them.
//! `beam.rs` shares work between neighbouring rays. `cull.rs` has the flags' rules, `node.rs` and `triangle.rs`
//! the geometric tests, and `build/` makes the trees. `micromap.rs` and `motion.rs` add what their extensions do.
//!
//! Results and the order of candidates are the same bits at every SIMD level and thread count, whatever other rays
//! are traced alongside. At equal `t` the lowest (instance, geometry, primitive) wins, so the shape of a tree never
//! decides a closest hit. Candidates come roughly from near to far.
//!
//! ```
//! use spvray_accel::{Blas, Cursor, Geometry, Instance, Level, Primitives, Ray, Tlas};
//!
//! let primitives = Primitives::Triangles(vec![[[0.0, 0.0, 2.0], [1.0, 0.0, 2.0], [0.0, 1.0, 2.0]]]);
//! let blas = Blas::build(vec![Geometry::new(primitives, false)]);
//! let tlas = Tlas::build(vec![Instance::new(blas.into())]);
//!
//! let (origin, direction) = ([0.25, 0.5, 0.0], [0.0, 0.0, 1.0]);
//! let mut cursor = Cursor::default();
//! cursor.start(&Ray { origin, direction, t_max: 10.0, cull_mask: 0xFF, ..Ray::default() });
//! while let Some(candidate) = cursor.advance(Level::new(), &tlas) {
//!     cursor.commit(candidate);
//! }
//! assert_eq!(cursor.committed().map(|hit| (hit.t, hit.barycentrics)), Some((2.0, [0.25, 0.5])));
//! ```

mod beam;
mod blas;
mod bounds;
mod build;
mod cull;
mod cursor;
mod exact;
mod instance;
mod lanes;
mod leaf;
mod micromap;
mod motion;
mod node;
mod placement;
mod ray;
mod stack;
mod survey;
mod tlas;
mod triangle;
mod wave;

pub use blas::{Blas, Geometry, Primitives};
pub use cull::Culled;
pub use cursor::Cursor;
pub use fearless_simd::Level;
pub use instance::{Instance, instance_flags};
pub use micromap::{Mapping, MicroState, MicroTriangle, Micromap, micro_index};
pub use motion::Motion;
pub use node::MAX_PRIMITIVES;
pub use ray::{Hit, Ray, ray_flags};
pub use survey::{Crossing, MAX_CROSSINGS};
pub use tlas::Tlas;
pub use wave::advance_wave;
