//! Regroups the invocations of a run of tiles, so that waves stay full after their lanes part ways.
//!
//! Lanes that come to a [`Stop`] with too little company leave their wave, and queue there with the registers that they
//! still need. At a trace they queue between the search and the shading, by the shader that is to run. A queue that
//! fills a wave goes on. When none does, the next tile starts, and at the end the queues are emptied in turn.
//!
//! All of that depends on the launch alone. Nothing in a shader can tell, since one that could is never regrouped.

use std::ops::Range;

use spvray_accel::{Hit, Ray, Tlas};
use spvray_job::{Handle, Shader};

use super::frame::Frame;
use super::queue::Queue;
use super::sightings::Sightings;
use super::trace::Shading;
use super::transfer::PassedData;
use super::traversal::Traversal;
use super::watch::Watch;
use super::{Call, OrHalt, Report, Wave};
use crate::bind::table::TableKind;
use crate::code::declared::Declared;
use crate::code::lanes::{LANES, Mask, Register};
use crate::code::program::{Program, Step, Stop};

/// It bounds the memory of a pool, however many shaders a pipeline has.
const MAX_LINES: usize = 256;

/// The lanes that wait. A wave that does not regroup has no lines.
#[derive(Default)]
pub struct Pool<'a> {
    /// In the order of their stops.
    lines: Vec<Line<'a>>,
    /// Whether more tiles are to come.
    open: bool,
    /// The invocations in all the lines.
    waiting: usize,
}

struct Line<'a> {
    stop: usize,
    /// At a trace, what its lanes are to run next.
    callee: Option<(Handle<Shader>, TableKind)>,
    /// So many lanes go on without waiting.
    enough: u32,
    queue: Queue,
    rays: Vec<EndedRay<'a>>,
}

/// What a shader may ask about a ray whose search is over.
struct EndedRay<'a> {
    ray: Ray,
    hit: Hit,
    scene: Option<&'a Tlas>,
    reporter: Option<Handle<Shader>>,
}

impl<'a> Pool<'a> {
    /// The line that `lanes` are to join, if any.
    fn line_for(
        &mut self,
        stop: usize,
        callee: Option<(Handle<Shader>, TableKind)>,
        lanes: Mask,
        enough: impl FnOnce() -> u32,
    ) -> Option<&mut Line<'a>> {
        if !self.open && self.waiting == 0 {
            return None;
        }
        let index = match self.lines.binary_search_by_key(&(stop, callee.map(|it| it.0)), Line::key) {
            Ok(index) => index,
            Err(_) if self.lines.len() == MAX_LINES => return None,
            Err(index) => {
                self.lines
                    .insert(index, Line { stop, callee, enough: enough(), queue: Queue::default(), rays: Vec::new() });
                index
            }
        };
        let line = Some(&mut self.lines[index]).filter(|line| lanes.len() < line.enough)?;
        self.waiting += lanes.len() as usize;
        Some(line)
    }

    /// The first line after `last`, going round, that has at least `least` invocations.
    fn next_line(&self, last: usize, least: usize) -> Option<usize> {
        let count = self.lines.len();
        (1..=count).map(|ahead| (last + ahead) % count).find(|&index| self.lines[index].queue.len() >= least)
    }
}

impl Line<'_> {
    fn key(&self) -> (usize, Option<Handle<Shader>>) {
        (self.stop, self.callee.map(|(shader, _)| shader))
    }
}

impl<'a> Wave<'a> {
    /// Runs all the invocations of some tasks, each of which is one wave.
    pub(super) fn run_pool(&mut self, mut tasks: Range<usize>, call: &mut Call<'_, 'a>) -> Report {
        let (mut report, mut sightings) = (Report::default(), Sightings::default());
        let (grid, mut frame) = (&self.launch.grid, self.enter(self.launch.entry, Mask::NONE));
        self.watch = Watch::default();
        // The budget is for each wave, so the steps of the pool are shared among the waves that it holds.
        let (mut last, mut steps_each) = (0, 0);
        while !report.halted {
            let full = self.pool.next_line(last, LANES);
            let task = full.is_none().then(|| tasks.next()).flatten();
            self.pool.open = !tasks.is_empty();
            steps_each = if task.is_some() { 0 } else { steps_each };
            let waves = self.pool.waiting.div_ceil(LANES) + usize::from(task.is_some());
            (self.steps, self.checkpoint) = (steps_each, 0);
            let ran = if let Some(task) = task {
                (self.invocations, self.clock) = (grid.wave(task, 0), Register::ZERO);
                self.report.work.invocations += u64::from(self.invocations.live.len());
                frame.start(self.invocations.live);
                self.resume(&mut frame, call)
            } else if let Some(line) = full.or_else(|| self.pool.next_line(last, 1)) {
                last = line;
                self.go_on(line, &mut frame, call)
            } else {
                break;
            };
            report.halted = ran.is_err();
            steps_each += (self.steps - steps_each) / waves as u64;
            for (sighting, lanes) in self.watch.sightings.drain(..) {
                sightings.add(grid, &self.invocations, sighting, lanes);
            }
        }
        self.leave(frame);
        self.pool = Pool::default();
        Report { work: std::mem::take(&mut self.report.work), sightings: sightings.in_order(grid), ..report }
    }

    /// Tells whether the lanes at the start of a block have left the wave, to wait there.
    pub(super) fn waits_at_block(&mut self, frame: &Frame, index: usize, lanes: Mask) -> bool {
        let stop = &frame.program.stops[index];
        let Some(line) = self.pool.line_for(index, None, lanes, || stop.enough_lanes()) else { return false };
        let own = self.invocations.ids.iter().chain([&self.clock]);
        line.queue.push(self.level, own.chain(stop.registers.iter().map(|&reg| &frame[reg])), lanes);
        true
    }

    /// The same for lanes whose rays have ended, and that are about to run a shader.
    pub(super) fn waits_for_shader(
        &mut self,
        frame: &Frame,
        index: usize,
        Shading { shader, lanes, table, records }: Shading,
        traversal: &Traversal<'a>,
        data: &PassedData,
    ) -> bool {
        let (stop, callee) = (&frame.program.stops[index], self.launch.prepared.program(shader));
        // A muted lane must stay so until its trace ends.
        if !(lanes & self.watch.muted).is_empty() {
            return false;
        }
        let enough = || stop.enough_lanes_for(callee);
        let Some(line) = self.pool.line_for(index, Some((shader, table)), lanes, enough) else { return false };
        let Traversal { rays, reported, flags, .. } = traversal;
        let attributes = [&reported.attributes.values, &reported.attributes.origins]
            .into_iter()
            .flat_map(|words| (0..attribute_words(callee)).map(|word| words.get(word).unwrap_or(&Register::ZERO)));
        let registers = (self.invocations.ids.iter().chain([&self.clock]))
            .chain(stop.registers.iter().map(|&reg| &frame[reg]))
            .chain([records, flags, &reported.kinds])
            .chain(data.values.iter().chain(&data.origins))
            .chain(attributes);
        line.queue.push(self.level, registers, lanes);
        line.rays.extend(lanes.map(|lane| EndedRay {
            ray: *rays.cursors[lane].ray(),
            hit: rays.hits[lane],
            scene: rays.scenes[lane],
            reporter: reported.shaders[lane],
        }));
        true
    }

    /// Fills the wave from a line, and runs it until all its lanes have ended or wait again.
    fn go_on(&mut self, line: usize, frame: &mut Frame<'a>, call: &mut Call<'_, 'a>) -> OrHalt {
        let (program, line) = (frame.program, &mut self.pool.lines[line]);
        let &Stop { block, trace, ref registers, .. } = &program.stops[line.stop];
        let (lanes, mut take) = line.queue.pop();
        self.pool.waiting -= lanes.len() as usize;
        self.invocations.live = lanes;
        self.invocations.ids.iter_mut().chain([&mut self.clock]).for_each(&mut take);
        registers.iter().for_each(|&reg| take(&mut frame[reg]));
        frame.start(Mask::NONE);
        let steps = &program.blocks[block as usize].steps;
        let (Some((shader, table)), Some(Step::Act(action))) = (line.callee, trace.map(|step| &steps[step])) else {
            drop(take);
            self.run_block(frame, block, 0, lanes, call)?;
            return self.resume(frame, call);
        };

        let mut traversal = self.spare_traversals.pop().unwrap_or_default();
        let (mut data, mut records) = (self.spare_data.pop().unwrap_or_default(), Register::ZERO);
        let Traversal { rays, reported, flags, .. } = &mut *traversal;
        [&mut records, flags, &mut reported.kinds].into_iter().for_each(&mut take);
        let (sent, attributes) = (action.results.len(), attribute_words(self.launch.prepared.program(shader)));
        for (words, count) in [
            (&mut data.values, sent),
            (&mut data.origins, action.arg_origins().len()),
            (&mut reported.attributes.values, attributes),
            (&mut reported.attributes.origins, attributes),
        ] {
            words.resize(count, Register::ZERO);
            words.iter_mut().for_each(&mut take);
        }
        drop(take);
        for (lane, ended) in line.rays.drain(..lanes.len() as usize).enumerate() {
            rays.cursors[lane].start(&ended.ray);
            (rays.hits[lane], rays.scenes[lane], reported.shaders[lane]) = (ended.hit, ended.scene, ended.reporter);
        }
        self.finish_trace(frame, action, Shading { shader, lanes, table, records: &records }, traversal, data, call)?;
        self.run_block(frame, block, trace.map_or(0, |step| step + 1), lanes, call)?;
        self.resume(frame, call)
    }
}

fn attribute_words(program: &Program) -> usize {
    program.signature.attributes.as_deref().map_or(0, Declared::words)
}
