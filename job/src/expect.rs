//! What a job's resources must hold.

#[derive(Clone, Debug)]
pub struct Expectation {
    /// Where it was written, such as `job.toml:12`.
    pub place: String,
}
