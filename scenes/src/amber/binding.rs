//! `BIND`.

use spvray_job::{Descriptor, Handle, Sampler};

use super::pipeline::{Bound, Pipeline, View};
use super::{Lexer, Names, Script};
use crate::Result;

const MAX_PUSH_CONSTANT_BYTES: usize = 4096;

impl Script<'_> {
    pub(super) fn bind(&self, pipeline: &mut Pipeline, lexer: &mut Lexer) -> Result<()> {
        const KINDS: &str = "BUFFER, BUFFER_ARRAY, SAMPLER, SAMPLER_ARRAY or ACCELERATION_STRUCTURE";
        let descriptors: Vec<_> = match lexer.word(KINDS)? {
            "BUFFER" | "BUFFER_ARRAY" => return self.bind_buffers(pipeline, lexer),
            "SAMPLER" | "SAMPLER_ARRAY" => {
                let samplers = list(&self.samplers, "sampler", lexer)?;
                samplers.into_iter().map(|(sampler, _)| Descriptor::Sampler(self.samplers[sampler])).collect()
            }
            "ACCELERATION_STRUCTURE" => {
                let levels = list(&self.top_levels, "top level", lexer)?;
                levels.into_iter().map(|(level, _)| Descriptor::TopLevel(self.top_levels[level])).collect()
            }
            other => return Err(lexer.unexpected(other, KINDS)),
        };
        pipeline.bindings.insert(slot(lexer)?, descriptors.into_iter().map(Bound::Ready).collect());
        lexer.end_line()
    }

    fn bind_buffers(&self, pipeline: &mut Pipeline, lexer: &mut Lexer) -> Result<()> {
        let buffers = list(&self.buffers, "buffer", lexer)?;
        let (first, count) = (buffers[0].0, buffers.len());
        lexer.keyword("AS")?;
        let (slot, views) = match lexer.word("a kind of descriptor")? {
            "push_constant" if self.buffers[first].bytes.len() > MAX_PUSH_CONSTANT_BYTES => {
                return Err(lexer.error(format!("push constants may take at most {MAX_PUSH_CONSTANT_BYTES} bytes")));
            }
            "push_constant" => {
                pipeline.push_constants = Some(first);
                return lexer.end_line();
            }
            // Nothing draws to it, but it takes the size of the framebuffer.
            "color" => {
                lexer.keyword("LOCATION")?;
                lexer.whole::<u32>("a location")?;
                pipeline.color_buffers.push(first);
                return lexer.end_line();
            }
            "uniform" | "storage" => (slot(lexer)?, ranges(count, false, lexer)?),
            "uniform_dynamic" | "storage_dynamic" => (slot(lexer)?, ranges(count, true, lexer)?),
            "uniform_texel_buffer" | "storage_texel_buffer" => (slot(lexer)?, vec![View::Texels; count]),
            "storage_image" | "sampled_image" => (slot(lexer)?, vec![image(None, lexer)?; count]),
            "combined_image_sampler" => {
                lexer.keyword("SAMPLER")?;
                let sampler = self.samplers[self.samplers.find("sampler", lexer)?];
                (slot(lexer)?, vec![image(Some(sampler), lexer)?; count])
            }
            kind @ ("depth_stencil" | "resolve") => return Err(lexer.graphics_only(kind)),
            other => return Err(lexer.unexpected(other, "a kind of descriptor, such as storage or storage_image")),
        };
        let bound = buffers.into_iter().zip(views).map(|((buffer, mark), view)| Bound::Buffer { mark, buffer, view });
        pipeline.bindings.insert(slot, bound.collect());
        lexer.end_line()
    }
}

/// One name or more, as indices and marks.
fn list<T>(names: &Names<T>, kind: &str, lexer: &mut Lexer) -> Result<Vec<(usize, usize)>> {
    let mut found = vec![(names.find(kind, lexer)?, lexer.mark)];
    while !matches!(lexer.peek(), None | Some("AS" | "DESCRIPTOR_SET")) {
        found.push((names.find(kind, lexer)?, lexer.mark));
    }
    Ok(found)
}

fn slot(lexer: &mut Lexer) -> Result<(u32, u32)> {
    lexer.keyword("DESCRIPTOR_SET")?;
    let set = lexer.whole("a set")?;
    lexer.keyword("BINDING")?;
    Ok((set, lexer.whole("a binding")?))
}

fn image(sampler: Option<Handle<Sampler>>, lexer: &mut Lexer) -> Result<View> {
    let base_level = if lexer.eat("BASE_MIP_LEVEL") { lexer.whole("a level")? } else { 0 };
    Ok(View::Image { base_level, sampler })
}

/// A dynamic offset never changes, so it is only a part of the offset.
fn ranges(count: usize, dynamic: bool, lexer: &mut Lexer) -> Result<Vec<View>> {
    let mut offsets = vec![0; count];
    for keyword in dynamic.then_some("OFFSET").into_iter().chain(["DESCRIPTOR_OFFSET"]) {
        if lexer.eat(keyword) {
            for offset in &mut offsets {
                *offset += lexer.whole::<u32>("an offset for each buffer")? as usize;
            }
        }
    }
    let sized = lexer.eat("DESCRIPTOR_RANGE");
    let view = |offset| {
        // The bits of -1 are `VK_WHOLE_SIZE`.
        let size = if sized { lexer.whole::<i128>("a range for each buffer")? as u64 } else { u64::MAX };
        Ok(View::Bytes { offset, size: (size != u64::MAX).then_some(size as usize) })
    };
    offsets.into_iter().map(view).collect()
}
