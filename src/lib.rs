//! spvray.
