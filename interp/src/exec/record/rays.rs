//! Records traces, queries, and the look-ups in tables.

use spvray_job::Descriptor;
use spvray_module::HIT_OBJECT_ATTRIBUTES;

use crate::bind::table::RecordHandle;
use crate::code::ir::hit_object::state;
use crate::code::ir::{HitObjectOperands, QueryOp, QueryOperands, RayOperands, RayUse, ReportOperands, TraceOperands};
use crate::code::lanes::Register;
use crate::code::program::Action;
use crate::code::site::At;
use crate::exec::frame::Frame;
use crate::exec::hit_words::Held;
use crate::exec::ray_state::Rays;
use crate::exec::table::Invoked;
use crate::exec::traversal::Traversal;
use crate::exec::{Call, Wave};
use crate::tape::entry::{Entry, Found, Sent, Table, Words};
use crate::tape::past::Word;

impl<'a> Wave<'a> {
    /// A trace has come to a candidate.
    #[cold]
    pub(in crate::exec) fn record_candidate(&self, rays: &Rays) {
        self.tape().push(Entry::Candidate(rays.hits[self.recorded_lane()]));
    }

    /// A trace has ended its search.
    #[cold]
    pub(in crate::exec) fn record_closest(&self, traversal: &Traversal) {
        let (lane, rays) = (self.recorded_lane(), &traversal.rays);
        let hit = rays.cursors[lane].committed().copied();
        let opaque = hit.filter(|hit| hit.opaque);
        let skipped = opaque.and_then(|hit| self.launch.any_hit_of(traversal.terms_of(lane, &hit).index()));
        self.tape().push(Entry::Closest(hit, skipped));
    }

    /// A shader is about to be chosen, by each lane's record.
    #[cold]
    pub(in crate::exec) fn record_lookup(&self, stage: Invoked, indices: &Register) {
        let (index, records) = (indices[self.recorded_lane()], self.launch.records(stage.table()));
        let found = match records.and_then(|records| records.all.get(index as usize)) {
            Some(&RecordHandle::Group(group)) => Found::Group(self.launch.groups[group].name.clone()),
            Some(RecordHandle::Zero) => Found::Zero,
            Some(RecordHandle::Foreign) => Found::Foreign,
            None => Found::Nothing,
        };
        let table = records.map(|it| Table { name: it.name.into(), stride: it.stride as u32, records: it.all.len() });
        self.tape().push(Entry::Lookup { stage: stage.model(), index, table, found });
    }

    pub(super) fn trace_entry(&self, at: At, args: &[Word], usage: RayUse) -> Entry {
        let (trace, payload) = TraceOperands::split(args);
        let table = [trace.sbt_offset, trace.sbt_stride, trace.miss_index].map(|word| word.bits);
        Entry::Trace {
            at,
            ray: self.sent(trace.ray(), self.launch.skip_flags()),
            usage,
            table,
            payload: payload.into(),
        }
    }

    pub(super) fn execute_entry(&self, frame: &Frame, action: &Action, words: &[Word]) -> Entry {
        let ((head, rest), lane) = (HitObjectOperands::split(words), self.recorded_lane());
        let Held { mut hit, ray, scene } = Held::read(self.launch, frame, HitObjectOperands::of(&action.args), lane);
        hit.barycentrics = [0, 1].map(|index| f32::from_bits(rest[index].bits));
        let structure = self.launch.descriptor(head.scene.bits).and_then(Descriptor::top_level);
        Entry::Execute {
            at: self.place_of(frame, action),
            ray,
            hit: scene.and(structure).map(|structure| (structure, hit)),
            is_miss: head.state.bits == state::MISS,
            payload: rest[HIT_OBJECT_ATTRIBUTES..].into(),
        }
    }

    pub(super) fn report_entry(&self, at: At, args: &[Word], call: &Call<'_, 'a>) -> Entry {
        let cursor = call.traversal.as_ref().map(|traversal| &traversal.rays.cursors[self.recorded_lane()]);
        let interval = cursor.map_or([0.0; 2], |cursor| [cursor.ray().t_min, cursor.t_max()]);
        let (ReportOperands { t, hit_kind }, attributes) = ReportOperands::split(args);
        Entry::Report { at, t: f32::from_bits(t.bits), kind: hit_kind.bits, interval, attributes: attributes.into() }
    }

    pub(super) fn query_entry(&self, frame: &Frame, action: &Action, op: QueryOp) -> Option<Entry> {
        let (at, args) = (self.place_of(frame, action), self.recorded_words(frame, &action.args, &[]));
        let (QueryOperands { number }, args) = QueryOperands::split(&args);
        let (query, lane) = (number.bits, self.recorded_lane());
        let words = match op {
            QueryOp::Declare | QueryOp::Record => return None,
            QueryOp::Initialize => {
                let ray = self.sent(RayOperands::of(args), 0);
                return Some(Entry::Initialize { at, query, ray });
            }
            QueryOp::Generate => args.into(),
            _ => self.results(frame, action),
        };
        let rays = &frame.queries.get(query as usize)?.rays;
        let (candidate, committed) = (rays.hits[lane], rays.cursors[lane].committed().copied());
        Some(Entry::Query { at, query, op, words, candidate, committed })
    }

    /// An effect's results, which are undefined if it met a fault.
    fn results(&self, frame: &Frame, action: &Action) -> Words {
        let made = action.watched.as_ref().map(|watched| vec![watched.made; action.results.len()]);
        self.recorded_words(frame, &action.results, &made.unwrap_or_default())
    }

    fn sent(&self, operands: RayOperands<Word>, added_flags: u32) -> Sent {
        let ray = operands.to_ray(added_flags, |word| word.bits);
        let top_level = self.launch.descriptor(operands.scene.bits).and_then(Descriptor::top_level);
        let built = top_level.and_then(|it| Some((it, self.launch.memory.scenes.top_level(it)?)));
        let crossings = built.map_or_else(Vec::new, |(_, scene)| scene.survey(&ray));
        Sent { ray, scene: built.map(|(structure, _)| structure), crossings }
    }
}
