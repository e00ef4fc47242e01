//! `PIPELINE` and `DERIVE_PIPELINE`.

use std::collections::BTreeMap;

use spirv::ExecutionModel;
use spvray_job::{Descriptor, Handle, Sampler};

use super::shader::STAGES;
use super::{Lexer, Names, Script, buffer, geometry, layout};
use crate::Result;

/// `VK_PIPELINE_CREATE_LIBRARY_BIT_KHR`.
pub(super) const LIBRARY: u32 = 0x800;
/// Deriving and linking copy, so without a limit a short script could take any amount of memory.
const MAX_PARTS: usize = 1 << 22;

#[derive(Clone, Default)]
pub(super) struct Pipeline<'a> {
    pub traces_rays: bool,
    /// A compute pipeline has exactly one.
    pub shaders: Vec<Attached<'a>>,
    /// With those of its libraries, once it is complete.
    pub groups: Names<'a, Vec<Attached<'a>>>,
    /// Each record is an index into `groups`.
    pub tables: Names<'a, Vec<usize>>,
    pub bindings: BTreeMap<(u32, u32), Vec<Bound>>,
    pub push_constants: Option<usize>,
    pub max_recursion_depth: u32,
    pub flags: u32,
    pub framebuffer_size: [u32; 2],
    pub color_buffers: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Attached<'a> {
    pub mark: usize,
    pub shader: usize,
    pub stage: ExecutionModel,
    pub entry: Option<&'a str>,
    pub specialization: BTreeMap<u32, u64>,
}

#[derive(Clone)]
pub(super) enum Bound {
    Ready(Descriptor),
    Buffer { mark: usize, buffer: usize, view: View },
}

#[derive(Clone, Copy)]
pub(super) enum View {
    /// With no size, all from the offset on.
    Bytes {
        offset: usize,
        size: Option<usize>,
    },
    Texels,
    Image {
        base_level: u32,
        sampler: Option<Handle<Sampler>>,
    },
}

impl<'a> Script<'a> {
    pub(super) fn pipeline(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        if lexer.eat("graphics") {
            return Err(lexer.error("graphics pipelines are not supported"));
        }
        let traces_rays = lexer.choice(&[("compute", false), ("raytracing", true)])?;
        let name = self.pipelines.fresh("pipeline", lexer)?;
        let pipeline =
            Pipeline { traces_rays, max_recursion_depth: 1, framebuffer_size: [250; 2], ..Pipeline::default() };
        self.pipeline_body(name, pipeline, lexer)
    }

    pub(super) fn derived_pipeline(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let name = self.pipelines.fresh("pipeline", lexer)?;
        lexer.keyword("FROM")?;
        let parent = self.pipelines[self.pipelines.find("pipeline", lexer)?].clone();
        self.pipeline_body(name, parent, lexer)
    }

    fn pipeline_body(&mut self, name: &'a str, mut pipeline: Pipeline<'a>, lexer: &mut Lexer<'a>) -> Result<()> {
        lexer.end_line()?;
        // The groups and tables that this block defines. They take the place of inherited ones.
        let (mut groups, mut tables) = (Names::default(), Names::default());
        while let Some(word) = lexer.in_block("PIPELINE")? {
            match word {
                "SHADER_GROUP" if pipeline.traces_rays => {
                    let name = groups.fresh("group", lexer)?;
                    let group = self.group(&pipeline, lexer)?;
                    pipeline.groups.insert(name, group);
                    groups.insert(name, ());
                }
                "SHADER_BINDING_TABLE" if pipeline.traces_rays => {
                    let name = tables.fresh("table", lexer)?;
                    pipeline.tables.insert(name, records(&pipeline, lexer)?);
                    tables.insert(name, ());
                }
                _ => self.pipeline_option(word, &mut pipeline, lexer)?,
            }
        }
        if !pipeline.traces_rays && pipeline.shaders.is_empty() {
            return Err(lexer.error(format!("the pipeline `{name}` has no ATTACH")));
        }
        self.pipeline_parts += pipeline.parts();
        if self.pipeline_parts > MAX_PARTS {
            return Err(lexer.error(format!("the pipelines hold more than {MAX_PARTS} shaders, records and bindings")));
        }
        let [width, height] = pipeline.framebuffer_size;
        for &buffer in &pipeline.color_buffers {
            let size = (u64::from(width) * u64::from(height)).saturating_mul(self.buffers[buffer].element.size as u64);
            self.reshape(buffer, [width, height, 1], size, lexer)?;
        }
        self.pipelines.insert(name, pipeline);
        Ok(())
    }

    fn pipeline_option(&mut self, word: &str, pipeline: &mut Pipeline<'a>, lexer: &mut Lexer<'a>) -> Result<()> {
        match (word, pipeline.traces_rays) {
            ("ATTACH", _) => self.attach(pipeline, lexer)?,
            ("BIND", _) => self.bind(pipeline, lexer)?,
            ("SUBGROUP", _) => self.subgroup(lexer)?,
            ("FRAMEBUFFER_SIZE", _) => {
                pipeline.framebuffer_size = [lexer.positive("a width")?, lexer.positive("a height")?];
            }
            ("SHADER_OPTIMIZATION", _) => skip_optimizations(lexer)?,
            ("MAX_RAY_RECURSION_DEPTH", true) => pipeline.max_recursion_depth = lexer.whole("a depth")?,
            ("MAX_RAY_PAYLOAD_SIZE" | "MAX_RAY_HIT_ATTRIBUTE_SIZE", true) => _ = lexer.whole::<u32>("a size")?,
            ("FLAGS", true) => pipeline.flags |= geometry::flags(&[("LIBRARY", LIBRARY)], lexer)?,
            ("USE_LIBRARY", true) => {
                while lexer.peek().is_some() {
                    for (name, group) in self.pipelines[self.pipelines.find("pipeline", lexer)?].groups.entries() {
                        if pipeline.groups.index_of(name).is_none() {
                            pipeline.groups.insert(name, group.clone());
                        }
                    }
                }
            }
            ("SET" | "COMPILE_OPTIONS", _) => return Err(lexer.error("OpenCL C is not supported")),
            ("VERTEX_DATA" | "INDEX_DATA" | "VIEWPORT" | "POLYGON_MODE" | "DEPTH" | "STENCIL" | "BLEND", _) => {
                return Err(lexer.graphics_only(word));
            }
            (_, true) => return Err(lexer.unexpected(word, "a part of a ray-tracing pipeline, or END")),
            (_, false) => return Err(lexer.unexpected(word, "a part of a compute pipeline, or END")),
        }
        Ok(())
    }

    fn attach(&self, pipeline: &mut Pipeline<'a>, lexer: &mut Lexer<'a>) -> Result<()> {
        let (shader, mark) = (self.shaders.find("shader", lexer)?, lexer.mark);
        let stage = if lexer.eat("TYPE") { lexer.choice(&STAGES)? } else { self.shaders[shader].stage };
        let mut attached = Attached::new(mark, shader, stage, pipeline.traces_rays, lexer)?;
        if !pipeline.traces_rays
            && let Some(replaced) = pipeline.shaders.pop()
        {
            attached.specialization = replaced.specialization;
        }
        attached.entry = lexer.eat("ENTRY_POINT").then(|| lexer.word("a name")).transpose()?;
        while lexer.eat("SPECIALIZE") {
            let id = lexer.whole("a constant's id")?;
            lexer.keyword("AS")?;
            let (scalar, value) = (layout::scalar(lexer)?, lexer.number("a value")?);
            attached.specialization.insert(id, buffer::encode(scalar, value, lexer)?);
        }
        pipeline.shaders.push(attached);
        lexer.end_line()
    }

    fn group(&self, pipeline: &Pipeline<'a>, lexer: &mut Lexer) -> Result<Vec<Attached<'a>>> {
        let mut group: Vec<Attached> = Vec::new();
        while lexer.peek().is_some() {
            let shader = self.shaders.find("shader", lexer)?;
            let attached = match pipeline.shaders.iter().rfind(|attached| attached.shader == shader) {
                Some(attached) => attached.clone(),
                None => Attached::new(lexer.mark, shader, self.shaders[shader].stage, true, lexer)?,
            };
            if group.iter().any(|other| other.stage == attached.stage || other.is_general() || attached.is_general()) {
                return Err(lexer.error("a group is one general shader, or hit shaders of different stages"));
            }
            group.push(attached);
        }
        Ok(group)
    }

    /// Subgroups are always full and never vary, which every setting allows.
    fn subgroup(&mut self, lexer: &mut Lexer) -> Result<()> {
        self.shaders.find("shader", lexer)?;
        while let Some(word) = lexer.in_block("SUBGROUP")? {
            match word {
                "FULLY_POPULATED" | "VARYING_SIZE" => _ = lexer.switch()?,
                "REQUIRED_SIZE" if lexer.eat("MIN") || lexer.eat("MAX") => {}
                "REQUIRED_SIZE" => {
                    let size: u32 = lexer.whole("a size, MIN or MAX")?;
                    if !size.is_power_of_two() || size > 64 {
                        return Err(lexer.error("only subgroup sizes that are powers of two up to 64 are supported"));
                    }
                    if *self.subgroup_size.get_or_insert(size) != size {
                        return Err(lexer.error("different subgroup sizes in one script are not supported"));
                    }
                }
                _ => return Err(lexer.unexpected(word, "FULLY_POPULATED, VARYING_SIZE, REQUIRED_SIZE or END")),
            }
        }
        Ok(())
    }
}

/// Most of spirv-opt's passes keep a shader's meaning, and so need not run.
fn skip_optimizations(lexer: &mut Lexer) -> Result<()> {
    const MEANINGFUL: [&str; 3] = ["--graphics-robust-access", "--freeze-spec-const", "--set-spec-const-default-value"];
    while let Some(pass) = lexer.in_block("SHADER_OPTIMIZATION")? {
        if MEANINGFUL.iter().any(|name| pass.starts_with(name)) {
            return Err(lexer.error(format!("{pass} changes what a shader does, and is not supported")));
        }
    }
    Ok(())
}

fn records(pipeline: &Pipeline, lexer: &mut Lexer) -> Result<Vec<usize>> {
    let mut records = Vec::new();
    while lexer.in_block("SHADER_BINDING_TABLE")?.is_some() {
        lexer.unread();
        records.push(pipeline.groups.find("group", lexer)?);
    }
    Ok(records)
}

impl Pipeline<'_> {
    fn parts(&self) -> usize {
        let shaders = self.shaders.iter().chain(self.groups.iter().flatten()).map(|it| it.specialization.len());
        let lists = shaders.chain(self.tables.iter().map(Vec::len)).chain(self.bindings.values().map(Vec::len));
        lists.map(|length| length + 1).sum::<usize>() + self.groups.len() + self.color_buffers.len()
    }
}

impl Attached<'_> {
    fn new(mark: usize, shader: usize, stage: Option<ExecutionModel>, rays: bool, lexer: &Lexer) -> Result<Self> {
        use ExecutionModel::*;
        let stage = stage.ok_or_else(|| lexer.error("a multi shader must be attached with a TYPE"))?;
        match (stage, rays) {
            (GLCompute, false) => {}
            (RayGenerationKHR | IntersectionKHR | AnyHitKHR | ClosestHitKHR | MissKHR | CallableKHR, true) => {}
            _ => return Err(lexer.error(format!("a {stage:?} shader does not belong in this kind of pipeline"))),
        }
        Ok(Self { mark, shader, stage, entry: None, specialization: BTreeMap::new() })
    }

    pub fn is_general(&self) -> bool {
        matches!(self.stage, ExecutionModel::RayGenerationKHR | ExecutionModel::MissKHR | ExecutionModel::CallableKHR)
    }
}
