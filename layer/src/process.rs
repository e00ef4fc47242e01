//! What all of a program's devices share: the settings, the counts of dispatches and frames, and the journal.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::protocol::{Event, Settings};

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings::of_environment().unwrap_or_default());

static STOPPED: AtomicBool = AtomicBool::new(false);
static FRAME: AtomicU64 = AtomicU64::new(0);
/// Dispatches that were submitted: those that trace rays, and those that the settings choose among.
static TRACED: AtomicU64 = AtomicU64::new(0);
static ELIGIBLE: AtomicU64 = AtomicU64::new(0);
/// Chosen dispatches that are captured or refused.
static CONCLUDED: AtomicU64 = AtomicU64::new(0);

/// Whether anything may yet be captured. Afterwards, the layer only passes calls on.
#[inline]
pub fn is_active() -> bool {
    !STOPPED.load(Relaxed) && SETTINGS.count > 0
}

/// Does some of the layer's own work, if there is still a point to it.
#[inline]
pub fn if_active(work: impl FnOnce()) {
    if is_active() {
        guarded(work);
    }
}

/// The same, if a call has succeeded. Gives its result back.
pub fn if_made(result: ash::vk::Result, work: impl FnOnce()) -> ash::vk::Result {
    if result == ash::vk::Result::SUCCESS {
        if_active(work);
    }
    result
}

/// A panic ends all capturing, and goes no further.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    if result.is_none() {
        report(&Event::Refused { call: "what follows".into(), cause: "the layer has met a bug of its own".into() });
        stop();
    }
    result
}

fn stop() {
    if !STOPPED.swap(true, Relaxed) {
        report(&Event::Finished);
    }
}

/// Counts a dispatch that is being submitted within some labels. If it is to be captured, gives its number and its frame.
pub fn choose(traces_rays: bool, labels: &[String]) -> Option<(u64, u64)> {
    TRACED.fetch_add(traces_rays.into(), Relaxed);
    let frame = FRAME.load(Relaxed);
    let is_labelled = SETTINGS.label.as_ref().is_none_or(|text| labels.iter().any(|label| label.contains(text)));
    let number =
        (is_labelled && SETTINGS.frame.is_none_or(|it| it == frame)).then(|| ELIGIBLE.fetch_add(1, Relaxed))?;
    (number.checked_sub(SETTINGS.skip)? < SETTINGS.count).then_some((number, frame))
}

/// Whether the next dispatch may well be captured, so that waiting for the device costs a program little.
pub fn is_about_to_capture() -> bool {
    let is_in_frame = SETTINGS.frame.is_none_or(|frame| frame == FRAME.load(Relaxed));
    is_in_frame && SETTINGS.label.is_none() && ELIGIBLE.load(Relaxed) >= SETTINGS.skip
}

/// Ends the story of a dispatch that was chosen.
pub fn conclude(event: &Event) {
    report(event);
    if CONCLUDED.fetch_add(1, Relaxed) + 1 == SETTINGS.count {
        stop();
    }
}

pub fn end_frame() {
    let ended = FRAME.fetch_add(1, Relaxed);
    let chosen = ELIGIBLE.load(Relaxed).saturating_sub(SETTINGS.skip);
    if SETTINGS.frame.is_some_and(|frame| frame <= ended) && CONCLUDED.load(Relaxed) >= chosen {
        stop();
    }
}

pub fn close_device() {
    report(&Event::Closed { traced: TRACED.load(Relaxed) });
}

pub fn report(event: &Event) {
    let add = |path| std::fs::File::options().append(true).open(path)?.write_all(event.line().as_bytes());
    if SETTINGS.journal.as_ref().is_none_or(|path| add(path).is_err()) && event.is_news() {
        _ = writeln!(std::io::stderr(), "spvray: {event}");
    }
}

/// After a panic nothing more is captured, so what a lock held can do no harm.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
