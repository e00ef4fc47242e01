//! Records traces, queries, and the look-ups in tables.

use spvray_accel::Ray;
use spvray_job::Descriptor;

use crate::bind::launch::Record;
use crate::code::descriptor;
use crate::code::ir::{QueryOp, TRACE_ARGS};
use crate::code::lanes::Register;
use crate::code::program::Action;
use crate::code::site::At;
use crate::exec::frame::Frame;
use crate::exec::ray_state::Rays;
use crate::exec::table::Wanted;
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
    pub(in crate::exec) fn record_closest(&self, rays: &Rays) {
        self.tape().push(Entry::Closest(rays.cursors[self.recorded_lane()].committed().copied()));
    }

    /// A shader is about to be chosen, by each lane's record.
    #[cold]
    pub(in crate::exec) fn record_lookup(&self, wanted: Wanted, indices: &Register) {
        let (index, records) = (indices[self.recorded_lane()], self.launch.records(wanted.region()));
        let found = match records.and_then(|records| records.all.get(index as usize)) {
            Some(&Record::Group(group)) => Found::Group(self.launch.groups[group].name.clone()),
            Some(Record::Zero) => Found::Zero,
            Some(Record::Foreign) => Found::Foreign,
            None => Found::Nothing,
        };
        let table =
            records.map(|it| Table { name: it.table.name.clone(), stride: it.table.stride, records: it.all.len() });
        self.tape().push(Entry::Lookup { stage: wanted.stage, index, table, found });
    }

    pub(super) fn trace_entry(&self, at: At, args: &[Word]) -> Entry {
        let [scene, flags, cull_mask, table @ ..] = [0, 1, 2, 3, 4, 5].map(|index| args[index].bits);
        let ray = self.sent(scene, flags | self.launch.skip_flags(), cull_mask, &args[6..]);
        Entry::Trace { at, ray, table, payload: args[TRACE_ARGS..].into() }
    }

    pub(super) fn report_entry(&self, at: At, args: &[Word], call: &Call<'_, 'a>) -> Entry {
        let cursor = call.traversal.as_ref().map(|traversal| &traversal.rays.cursors[self.recorded_lane()]);
        let interval = cursor.map_or([0.0; 2], |cursor| [cursor.ray().t_min, cursor.t_max()]);
        Entry::Report { at, t: f32::from_bits(args[0].bits), kind: args[1].bits, interval }
    }

    pub(super) fn query_entry(&self, frame: &Frame, action: &Action, op: QueryOp) -> Option<Entry> {
        let (at, args) = (self.place_of(frame, action), self.recorded_words(frame, &action.args, &[]));
        let (query, lane) = (args[0].bits, self.recorded_lane());
        let words = match op {
            QueryOp::Declare => return None,
            QueryOp::Initialize => {
                let ray = self.sent(args[1].bits, args[2].bits, args[3].bits, &args[4..]);
                return Some(Entry::Initialize { at, query, ray });
            }
            QueryOp::Generate => args[1..].into(),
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

    /// `geometry` is the origin, tmin, direction and tmax.
    fn sent(&self, scene: u32, flags: u32, cull_mask: u32, geometry: &[Word]) -> Sent {
        let [x, y, z, t_min, dx, dy, dz, t_max] = std::array::from_fn(|index| f32::from_bits(geometry[index].bits));
        let ray = Ray { origin: [x, y, z], direction: [dx, dy, dz], t_min, t_max, flags, cull_mask };
        let scene = match self.bound(scene) {
            Some(Descriptor::TopLevel(top)) => top.map(|top| top.index()),
            _ => None,
        };
        Sent { ray, scene, crossings: scene.map_or_else(Vec::new, |it| self.launch.prepared.scenes[it].survey(&ray)) }
    }

    /// Looks a descriptor up without a word about it.
    pub(super) fn bound(&self, word: u32) -> Option<&'a Descriptor> {
        let (slot, element) = descriptor::split(word);
        self.launch.slots.get(slot)?.get(element)
    }
}
