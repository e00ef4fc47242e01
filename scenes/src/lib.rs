//! Job files, AmberScript, meshes and images, for spvray.
