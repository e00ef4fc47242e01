//! The plain data that spvray runs.
