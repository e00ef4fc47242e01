//! SPIR-V modules, read and reflected, for spvray.
