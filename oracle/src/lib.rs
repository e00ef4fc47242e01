//! Runs spvray jobs on Vulkan and judges the results.
