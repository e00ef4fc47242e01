//! What a reader can tell of the tables that it lays out itself.

use spvray_job::{Handle, Job, Pipeline, Pointer, Table, Tables};

/// Refuses tables whose first record is not that of one of the pipeline's ray-generation shaders.
pub fn check_start(job: &Job, pipeline: Handle<Pipeline>, tables: &Tables) -> Result<(), String> {
    let record = match tables.raygen {
        Some(Table { start: Pointer::Buffer { buffer, .. }, .. }) => &job.buffers[buffer].data.bytes[..],
        _ => &[],
    };
    let refusal =
        || format!("the dispatch does not start at a ray-generation shader of `{}`", job.pipelines[pipeline].name);
    job.first_shader(pipeline, record).map(drop).ok_or_else(refusal)
}
