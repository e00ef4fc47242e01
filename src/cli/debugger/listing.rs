//! The texts in which stops are shown: source files, and a module's instructions where it has no lines.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use spvray_job::{Handle, Job, Shader};
use spvray_module::{Module, SourceFile};
use spvray_report::sources::Sources;
use spvray_scenes::read_text;

use super::Answer;

const MAX_SOURCE_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// An index into [`Listings::all`].
    pub listing: usize,
    pub line: u32,
}

pub struct Listing {
    pub name: String,
    /// Absolute, if the file is on this machine.
    pub path: Option<PathBuf>,
    /// The module whose instructions it lists, if it is no source file.
    module: Option<Arc<Module>>,
    text: OnceCell<Option<String>>,
    /// The lines that have code.
    code: BTreeSet<u32>,
}

pub struct Listings {
    pub all: Vec<Listing>,
    /// For each shader, its module, and the listings of its source files and then of its instructions.
    shaders: Vec<(Arc<Module>, Vec<usize>)>,
}

impl Listings {
    pub fn new(job: &Job, job_path: &Path) -> Self {
        let mut listings = Self { all: Vec::new(), shaders: Vec::new() };
        let sources = Sources::of_job(job, job_path);
        for shader in job.shaders.handles() {
            let module = &job.shaders[shader].module;
            let mut own = Vec::from_iter(module.source_files().iter().map(|file| listings.add_file(file, &sources)));
            own.push(listings.all.len());
            listings.all.push(Listing {
                name: format!("{}.instructions", job.shaders[shader].name),
                path: None,
                module: Some(module.clone()),
                text: OnceCell::new(),
                code: BTreeSet::new(),
            });
            listings.shaders.push((module.clone(), own));
            let body = module.instructions().skip(module.globals().count());
            for instruction in body.filter(|it| it.is_statement()) {
                let place = listings.place(shader, instruction.index);
                listings.all[place.listing].code.insert(place.line);
            }
        }
        listings
    }

    fn add_file(&mut self, SourceFile { name, text }: &SourceFile, sources: &Sources) -> usize {
        let same = |it: &Listing| it.name == *name && (text.is_none() || it.text() == text.as_deref());
        self.all.iter().position(same).unwrap_or_else(|| {
            self.all.push(Listing {
                name: name.clone(),
                path: sources.find(name),
                module: None,
                text: text.clone().map_or_else(OnceCell::new, |text| Some(text).into()),
                code: BTreeSet::new(),
            });
            self.all.len() - 1
        })
    }

    pub fn place(&self, shader: Handle<Shader>, instruction: u32) -> Place {
        let (module, own) = &self.shaders[shader.index()];
        match module.position(instruction) {
            Some(line) => Place { listing: own[line.file as usize], line: line.number },
            None => Place { listing: own[own.len() - 1], line: instruction },
        }
    }

    /// The listings that a path, or the end of one, names.
    pub fn named(&self, file: &str) -> Answer<Vec<usize>> {
        let path = dunce::canonicalize(file).ok();
        let suits = |it: &Listing| Path::new(&it.name).ends_with(file) || path.is_some() && it.path == path;
        let found = Vec::from_iter((0..self.all.len()).filter(|&index| suits(&self.all[index])));
        if found.is_empty() { Err(format!("no shader of the job has the source `{file}`")) } else { Ok(found) }
    }

    /// The first line with code, from `place` on.
    pub fn code_from(&self, place: Place) -> Answer<Place> {
        let listing = &self.all[place.listing];
        let line = listing.code.range(place.line..).next();
        let line = *line.ok_or_else(|| format!("{} has no code at or after line {}", listing.name, place.line))?;
        Ok(Place { line, ..place })
    }

    pub fn describe(&self, place: Place) -> String {
        format!("{}:{}", self.all[place.listing].name, place.line)
    }
}

impl Listing {
    /// What the module carries, or else what the file holds.
    pub fn text(&self) -> Option<&str> {
        let read = || match &self.module {
            // The first is only a capability. Without it, each instruction is on the line of its own number.
            Some(module) => {
                Some(module.instructions().skip(1).map(|it| it.to_string().replace('\n', "\\n") + "\n").collect())
            }
            None => read_text(self.path.as_ref()?, MAX_SOURCE_BYTES).ok(),
        };
        self.text.get_or_init(read).as_deref()
    }

    pub fn require_text(&self) -> Answer<&str> {
        self.text().ok_or_else(|| format!("{} is neither in the module nor on disk", self.name))
    }

    pub fn has_code(&self) -> bool {
        !self.code.is_empty()
    }
}
