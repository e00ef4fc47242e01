//! The 64-lane SPIR-V engine of spvray.
