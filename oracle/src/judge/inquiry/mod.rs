//! Replays the invocations that wrote suspect elements, until each is explained or the rounds run out.
//!
//! [`lists`] first sets aside what only the order of invocations has moved. [`batch`] says which of the other suspects
//! are replayed together, and [`priority`] in what order. [`exact`] and [`rounds`] do the replaying, until [`budget`]
//! says to stop. [`pool`] judges by statistics what is left, [`leads`] looks into failures, and [`verdicts`] writes down
//! what came of it all.

mod batch;
mod budget;
mod ensemble;
mod exact;
mod leads;
mod lists;
mod pool;
mod priority;
mod rounds;
mod suspect;
mod verdicts;

use rand::SeedableRng;
use rand_pcg::Pcg32;
use spvray_interp::Result;
use spvray_interp::vary::{Element, Freedom, Freedoms, Replayer, Scope, Trial};

use self::batch::{Case, batches};
use self::budget::{Budget, MAX_RETRIES};
use self::pool::Pool;
use self::rounds::Stage;
pub use self::suspect::Suspect;
use self::verdicts::{Counts, Verdicts};
use super::comparison::{Comparison, Verdict};
use super::lens::Sample;

/// So many cases go through the long rounds together.
const STUBBORN_BATCH: usize = 4;

/// What lasts from one dispatch to the next.
pub struct Inquiry {
    random: Pcg32,
    /// The first dispatch whose results differ in any bit.
    first_difference: u32,
    counts: Counts,
    budget: Budget,
}

/// The replays of one dispatch.
struct Replays<'r> {
    replayer: &'r Replayer<'r>,
    dispatch: u32,
    verdicts: Verdicts<'r>,
    budget: &'r mut Budget,
    random: &'r mut Pcg32,
    scope: Scope,
    freedoms: Freedoms,
    /// Whether the device's inputs may differ from the reference's.
    is_downstream: bool,
    pool: Pool,
    /// While there is a list, the suspects that stay unexplained get no verdict, and join it.
    retries: Option<Vec<Suspect>>,
    /// Variations that make a NaN where the device has one and the reference does not.
    made_nans: Vec<Trial>,
}

impl Inquiry {
    pub fn new(seed: u64) -> Self {
        let (counts, budget) = Default::default();
        Self { random: Pcg32::seed_from_u64(seed), first_difference: u32::MAX, counts, budget }
    }

    pub fn note_difference(&mut self, dispatch: u32) {
        self.first_difference = self.first_difference.min(dispatch);
    }

    /// Enters a verdict on each of the suspects that a dispatch wrote.
    pub fn decide(&mut self, comparison: &mut Comparison, dispatch: u32, suspects: Vec<Suspect>) -> Result<()> {
        let is_downstream = self.first_difference < dispatch;
        let (Comparison { reference, sheets, max_unstable, leads }, Self { random, counts, budget, .. }) =
            (comparison, self);
        let (mut verdicts, freedoms) = (Verdicts { sheets, counts, max_unstable: *max_unstable }, reference.freedoms());
        let Some(replayer) = &reference.replayer(dispatch)? else {
            suspects.into_iter().for_each(|suspect| verdicts.enter(suspect, Verdict::Skipped));
            return Ok(());
        };
        let (had_failed, scope, (pool, retries, made_nans)) =
            (verdicts.have_failed(), replayer.scope(), Default::default());
        let mut replays = Replays {
            replayer,
            dispatch,
            verdicts,
            budget,
            random,
            scope,
            freedoms,
            is_downstream,
            pool,
            retries,
            made_nans,
        };
        replays.decide(suspects)?;
        if leads.is_empty() && !had_failed {
            *leads = replays.leads()?;
        }
        budget.close_dispatch(replayer.steps());
        Ok(())
    }
}

impl Replays<'_> {
    fn decide(&mut self, suspects: Vec<Suspect>) -> Result<()> {
        self.learn_rounding(&suspects)?;
        let lists::Sorted { own, entries, mut shared } = self.sort_by_order(suspects)?;
        self.retries = self.replayer.depends_on_others().then(Vec::new);
        self.inquire(own)?;
        shared.extend(self.retries.take().into_iter().flatten());
        self.judge_pool()?;

        // No one invocation answers for what atomics have made, and some answer only for one order of them.
        self.scope = Scope::Launch;
        self.inquire(shared)?;
        self.freedoms = self.freedoms.without(Freedom::InvocationOrder);
        self.inquire(entries)?;
        self.scope = self.replayer.scope();
        Ok(())
    }

    /// Gives each suspect a verdict, or leaves it to the pool or the retries.
    fn inquire(&mut self, suspects: Vec<Suspect>) -> Result<()> {
        let exact = |it: &Suspect| self.verdicts.lens(it.resource).sample(it.note.element.ty, &it.note.reference, None);
        let cases = batch::cases(suspects, |invocation| self.replayer.unit_of(self.scope, invocation), exact);
        let cases = self.close_if_mostly_exact(cases)?;
        let difference = |case: &Case| {
            let each =
                case.open.iter().map(|(it, exact)| it.question(self.verdicts.lens(it.resource), *exact).difference());
            each.fold(0.0, f64::max)
        };
        let (mut cases, mut wide) = (priority::sort(cases, difference, self.random), Vec::new());
        cases.sort_by_cached_key(|case| self.can_pool(case));
        for mut batch in batches(cases) {
            self.keep_affordable(&mut batch);
            self.replay_exactly(&mut batch)?;
            for stage in [Stage::Mild, Stage::Short] {
                self.vary(&mut batch, stage)?;
                // These would take the whole budget, so they wait for what is left of it.
                wide.extend(batch.extract_if(.., |case| self.can_pool(case) && case.is_restless(stage)));
            }
            self.finish(batch, false)?;
        }
        self.finish(wide, true)
    }

    /// Takes cases through the long rounds. Only `optional` ones are spared those when the budget is spent.
    fn finish(&mut self, cases: Vec<Case>, optional: bool) -> Result<()> {
        let mut cases = cases.into_iter().peekable();
        while cases.peek().is_some() {
            let mut batch = Vec::from_iter(cases.by_ref().take(STUBBORN_BATCH));
            if optional || self.is_pointless() {
                self.keep_affordable(&mut batch);
            }
            self.vary(&mut batch, Stage::Long)?;
            batch.into_iter().flat_map(|case| case.open).for_each(|(suspect, exact)| self.give_up(suspect, &exact));
        }
        Ok(())
    }

    /// Whether one invocation of this dispatch wrote an element, and not atomics.
    fn has_written(&self, element: &Element) -> bool {
        element.writer.is_some_and(|writer| writer.dispatch == self.dispatch && !writer.atomic)
    }

    fn can_pool(&self, case: &Case) -> bool {
        self.scope != Scope::Launch && case.open.iter().all(|(suspect, exact)| self.verdicts.can_pool(suspect, exact))
    }

    /// Whether more replays would only repeat what is known.
    fn is_pointless(&mut self) -> bool {
        self.verdicts.have_failed() && !self.budget.allows_details(self.replayer.steps())
            || self.retries.as_ref().is_some_and(|retries| retries.len() > MAX_RETRIES)
    }

    /// Takes out of a batch the cases that are not to be replayed any more.
    fn keep_affordable(&mut self, batch: &mut Vec<Case>) {
        let (replayer, is_pointless) = (self.replayer, self.is_pointless());
        let is_spent = !self.budget.allows(replayer.invocation_count(), replayer.steps(), replayer.replays());
        let dropped = Vec::from_iter(batch.extract_if(.., |case| is_pointless || is_spent && self.can_pool(case)));
        for (suspect, _) in dropped.into_iter().flat_map(|case| case.open) {
            match &mut self.retries {
                _ if !is_pointless => self.pool.add(&self.verdicts, suspect),
                Some(retries) if !self.verdicts.have_failed() => retries.push(suspect),
                _ => self.verdicts.enter(suspect, Verdict::Skipped),
            }
        }
    }

    /// Deals with a suspect that no variation has explained. `exact` is its result under none.
    fn give_up(&mut self, suspect: Suspect, exact: &Sample) {
        let can_pool = self.scope != Scope::Launch && self.verdicts.can_pool(&suspect, exact);
        // Among many elements that jump, some jump where none of their own variations did.
        let is_outlier = can_pool && suspect.spread.wide && self.pool.is_restless(self.verdicts.place_of(&suspect));
        // Without SignedZeroInfNanPreserve, an operation that makes or takes a NaN may give anything.
        let is_unstable = suspect.spread.unstable || is_outlier || exact.value.iter().any(|it| it.is_nan());
        match &mut self.retries {
            _ if can_pool && suspect.spread.unstable => self.pool.add(&self.verdicts, suspect),
            Some(retries) if !is_outlier => retries.push(suspect),
            _ => self.verdicts.enter(suspect, if is_unstable { Verdict::Unstable } else { Verdict::Mismatch }),
        }
    }
}
