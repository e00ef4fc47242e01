//! Runs programs, a wave at a time.
//!
//! A [`Wave`] is 64 invocations. Each shader that it enters gets a [`Frame`] of registers, in which the earliest block
//! with waiting lanes runs next. Pure operations run in all lanes; effects, in the files beside this one, touch only
//! the live ones. When few are left alive, [`pool`] lets them wait for others.

mod access;
mod built_in;
mod faults;
mod frame;
mod hit_objects;
mod hit_words;
mod image;
mod interface;
mod pool;
mod query;
mod query_state;
mod queue;
mod ray_state;
mod rays;
mod reach;
pub mod record;
mod report;
mod sightings;
mod subgroup;
mod table;
mod trace;
mod transfer;
mod traversal;
pub mod vary;
mod watch;
mod window;
mod worker;

use fearless_simd::Level;
use spvray_job::{Handle, Shader};

use self::frame::Frame;
use self::pool::Pool;
pub use self::report::{Report, Work};
use self::transfer::PassedData;
use self::traversal::Traversal;
use self::watch::Watch;
pub use self::worker::Worker;
use self::worker::Workgroup;
use crate::bind::grid::Invocations;
use crate::bind::launch::Launch;
use crate::bind::table::TableKind;
use crate::bind::texture::Batch;
use crate::code::finding_kind::Checks;
use crate::code::ir::Effect;
use crate::code::lanes::{Mask, Register};
use crate::code::ops;
use crate::code::program::{Action, End, Step};
use crate::code::site::Spot;
use crate::lower::context::Purpose;

/// The step budget has run out, the record is full, or the run is cancelled.
pub struct Halt;

/// How many steps a wave takes between two looks at the cancellation flag: well under a millisecond's worth.
const CHECKPOINT_STEPS: u64 = 1 << 16;

type OrHalt<T = ()> = Result<T, Halt>;

pub struct Wave<'a> {
    launch: &'a Launch<'a>,
    level: Level,
    checked: bool,
    invocations: Invocations,
    steps: u64,
    /// The count of steps beyond which the wave next asks whether it may go on.
    checkpoint: u64,
    /// Each lane's count of clock readings and rays.
    clock: Register,
    /// The traces and calls in progress, outermost first.
    stack: Vec<Spot>,
    /// The registers of the frames in use.
    frame_registers: usize,
    /// Frames, traversals and payloads that are not in use. Frames are kept by shader.
    spare_frames: Vec<Vec<Frame<'a>>>,
    spare_traversals: Vec<Box<Traversal<'a>>>,
    spare_data: Vec<PassedData>,
    batch: Option<Box<Batch>>,
    pool: Pool<'a>,
    watch: Watch,
    report: Report,
    recorder: record::Recorder<'a>,
    variations: vary::Variations,
}

/// What a shader was started with.
pub struct Call<'c, 'a> {
    workgroup: &'c Workgroup,
    /// The rays that it was started for.
    traversal: Option<&'c mut Traversal<'a>>,
    /// The payload or callable data.
    data: &'c mut PassedData,
    /// The table that it came from, and each lane's record there.
    table: TableKind,
    records: &'c Register,
    /// The number of traces in progress.
    depth: u32,
}

impl<'a> Wave<'a> {
    fn new(launch: &'a Launch<'a>) -> Self {
        Self {
            launch,
            level: launch.prepared.level,
            checked: launch.prepared.options.checks != Checks::Off,
            invocations: Invocations::default(),
            steps: 0,
            checkpoint: 0,
            clock: Register::ZERO,
            stack: Vec::new(),
            frame_registers: 0,
            spare_frames: launch.prepared.job.shaders.iter().map(|_| Vec::new()).collect(),
            spare_traversals: Vec::new(),
            spare_data: Vec::new(),
            batch: None,
            pool: Pool::default(),
            watch: Watch::default(),
            report: Report::default(),
            recorder: Default::default(),
            variations: Default::default(),
        }
    }

    /// Runs a shader from start to end in the lanes of `mask`.
    fn invoke(&mut self, shader: Handle<Shader>, mask: Mask, call: &mut Call<'_, 'a>) -> OrHalt {
        let mut frame = self.enter(shader, mask);
        let ran = self.resume(&mut frame, call);
        self.leave(frame);
        ran
    }

    fn enter(&mut self, shader: Handle<Shader>, mask: Mask) -> Frame<'a> {
        let spare = self.spare_frames[shader.index()].pop();
        let mut frame = spare.unwrap_or_else(|| Frame::new(shader, self.launch.prepared.program(shader), self.level));
        frame.start(mask);
        self.frame_registers += frame.program.register_count;
        frame
    }

    fn leave(&mut self, frame: Frame<'a>) {
        self.frame_registers -= frame.program.register_count;
        self.spare_frames[frame.shader.index()].push(frame);
    }

    /// Runs until every lane has left the shader, or waits at a barrier or in the pool.
    fn resume(&mut self, frame: &mut Frame<'a>, call: &mut Call<'_, 'a>) -> OrHalt {
        while let Some((index, mask)) = frame.next_block() {
            let stop = frame.program.blocks[index as usize].stop;
            if !stop.is_some_and(|stop| self.waits_at_block(frame, stop, mask)) {
                self.run_block(frame, index, 0, mask, call)?;
            }
        }
        Ok(())
    }

    /// Runs a block from its step `first`, and sends its lanes on.
    fn run_block(
        &mut self,
        frame: &mut Frame<'a>,
        index: u32,
        first: usize,
        mask: Mask,
        call: &mut Call<'_, 'a>,
    ) -> OrHalt {
        let block = &frame.program.blocks[index as usize];
        // Lanes that have waited in the middle of a block paid for all of it when they entered.
        let cost = if first == 0 { block.cost } else { 0 };
        self.report.work.add_steps(cost, mask);
        let mask = self.run_steps(frame, &block.steps[first..], mask, call)?;
        match &block.end {
            &End::Jump(to) => frame.wait(to, mask),
            &End::Branch { condition, arms } => {
                let taken = mask & frame[condition].lanes_nonzero(self.level);
                frame.wait(arms[1], mask - taken);
                frame.wait(arms[0], taken);
            }
            End::Switch { selector, cases, default } => {
                for (word, lanes) in frame[*selector].clone().groups(self.level, mask) {
                    let case = cases.binary_search_by_key(&word, |&(case, _)| case);
                    frame.wait(case.map_or(*default, |case| cases[case].1), lanes);
                }
            }
            &End::Barrier(to) => frame.park(to, mask, block.site),
            End::Exit => {}
        }
        self.steps += cost;
        if self.steps > self.checkpoint {
            self.pass_checkpoint(frame, index, mask)?;
        }
        Ok(())
    }

    /// Halts if the run is cancelled or the budget is spent. The lanes of `mask` have just left the block `index`.
    #[cold]
    fn pass_checkpoint(&mut self, frame: &Frame, index: u32, mask: Mask) -> OrHalt {
        let (prepared, site) = (self.launch.prepared, frame.program.blocks[index as usize].site);
        if prepared.cancellation.is_cancelled() {
            return Err(Halt);
        }
        // Stopping at a back edge lets the finding name the loop. Without one, recursion is to blame.
        let budget = prepared.options.step_budget;
        if self.steps > budget && !mask.is_empty() && (frame.goes_back_from(index) || self.steps / 2 > budget) {
            return Err(self.out_of_steps(frame.spot(site), mask));
        }
        self.checkpoint = budget.min(self.steps.saturating_add(CHECKPOINT_STEPS));
        Ok(())
    }

    /// Returns the lanes that come through the last step.
    #[inline(always)]
    fn run_steps(
        &mut self,
        frame: &mut Frame<'a>,
        steps: &'a [Step],
        mut mask: Mask,
        call: &mut Call<'_, 'a>,
    ) -> OrHalt<Mask> {
        for step in steps {
            match *step {
                Step::Compute { ref ops, masked } => {
                    let live = frame.refresh_live(masked, mask);
                    ops::run(self.level, &mut frame.registers, ops, live);
                }
                Step::Fill { word, result } => frame[result] = Register::splat(word),
                Step::Gather { array, len, index, result } => frame.gather(array, len, index, result, mask),
                Step::Scatter { array, len, index, value } => frame.scatter(array, len, index, value, mask),
                Step::LookUp { ref table, index, result } => frame.look_up(table, index, result, mask),
                Step::Act(ref action) => {
                    mask = match self.launch.prepared.purpose {
                        Purpose::Record => self.act_recorded(frame, action, mask, call)?,
                        _ => self.act_watched(frame, action, mask, call)?,
                    };
                    if mask.is_empty() {
                        break;
                    }
                }
            }
        }
        Ok(mask)
    }

    /// Carries out an effect between the checks of its operands and its results.
    #[inline(always)]
    fn act_watched(
        &mut self,
        frame: &mut Frame<'a>,
        action: &'a Action,
        mask: Mask,
        call: &mut Call<'_, 'a>,
    ) -> OrHalt<Mask> {
        let Some(watched) = &action.watched else { return self.act(frame, action, mask, call) };
        let muted = self.before(frame, action, watched, mask);
        let remaining = self.act(frame, action, mask, call)?;
        self.after(frame, watched, muted);
        Ok(remaining)
    }

    /// Carries out an effect, and returns the lanes that go on.
    #[inline(never)]
    fn act(&mut self, frame: &mut Frame<'a>, action: &'a Action, mask: Mask, call: &mut Call<'_, 'a>) -> OrHalt<Mask> {
        match &action.effect {
            Effect::Load(access) => self.load(frame, action, access, mask, call),
            Effect::Store(access) => self.store(frame, action, access, mask, call),
            Effect::Atomic(access, atomic) => self.atomic(frame, action, access, *atomic, mask, call),
            Effect::BufferSize => self.buffer_size(frame, action, mask),
            Effect::Fence { whole_subgroup } => self.watch.fence(mask, *whole_subgroup),
            Effect::Image(op, ty) => self.image(frame, action, *op, ty, mask),
            Effect::BuiltIn(built_in) => self.built_in(frame, action, *built_in, mask, call),
            Effect::Clock => self.read_clock(frame, action, mask),
            Effect::Print(template) => self.print(frame, action, template, mask),
            Effect::Receive(channel) => self.receive(frame, action, *channel, mask, call),
            Effect::Send(channel) => self.send(frame, action, *channel, mask, call),
            Effect::Trace { payload, usage } => {
                return self.trace(frame, action, payload.as_deref(), *usage, mask, call);
            }
            Effect::Execute(payload) => self.execute(frame, action, payload.as_deref(), mask, call)?,
            Effect::HitObject(op) => self.ask_hit_object(frame, action, *op, mask),
            Effect::Call(data) => self.call(frame, action, data.as_deref(), mask, call)?,
            Effect::Report => return self.report_hit(frame, action, mask, call),
            Effect::Ignore => call.traversal.iter_mut().for_each(|traversal| traversal.ignored |= mask),
            Effect::Terminate => call.traversal.iter_mut().for_each(|traversal| traversal.terminated |= mask),
            Effect::SceneAt => self.scene_at(frame, action, mask),
            Effect::Query(op) => self.query(frame, action, *op, mask),
            Effect::Ballot => self.ballot(frame, action, mask),
            Effect::Shuffle => self.shuffle(frame, action, mask),
            Effect::Partition => self.partition(frame, action, mask),
            &Effect::Reduce { op, scan, partitioned } => self.reduce(frame, action, op, scan, partitioned, mask),
            Effect::Check(rule) => self.check(frame, action, rule, mask),
            Effect::CheckAttributes => self.check_attributes(frame, action, mask, call),
            Effect::Decide => {}
            Effect::Observe(probe) => self.count(frame, action, probe, mask),
            Effect::Vary(draw) => self.vary(frame, action, *draw, mask),
        }
        Ok(mask)
    }
}
