//! Rays against geometry, for spvray.
