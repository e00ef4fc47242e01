//! Watching a run, and stopping it.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError};

/// How far a run has come, from [`Job::on_progress`](crate::Job::on_progress).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The work that is finished. It only grows during a run.
    pub done: u64,
    /// All the work: invocations, or 100 for [`Job::vary`](crate::Job::vary).
    pub total: u64,
}

/// A flag that stops the jobs which were given it by [`Job::cancelled_by`](crate::Job::cancelled_by).
///
/// Its clones are the same flag, and can be sent to other threads.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(pub(crate) spvray_interp::Cancellation);

impl Cancellation {
    /// A flag that is not raised.
    pub fn new() -> Self {
        Self::default()
    }

    /// Raises the flag. What is running ends early with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled), and so
    /// does whatever starts before the flag is cleared.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Lowers the flag, which nothing else does.
    pub fn clear(&self) {
        self.0.clear();
    }

    /// Whether the flag is raised.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

type Listen = Box<dyn Fn(Progress) + Send + Sync>;

/// Whoever wants to be told of progress. It has no state of ours, so a panic within it breaks none.
#[derive(Clone, Default)]
pub struct Listener(Option<Arc<AssertUnwindSafe<Listen>>>);

impl Listener {
    pub fn new(listen: Listen) -> Self {
        Self(Some(AssertUnwindSafe(listen).into()))
    }

    /// Sums what the engine's threads finish. The lock is held while the listener runs, so that it hears them in order.
    pub fn counting_to(&self, total: u64) -> impl Fn(u64) + Sync {
        let sum = Mutex::new(0);
        move |more| {
            if let Some(listen) = self.0.as_ref().filter(|_| more > 0) {
                let mut done = sum.lock().unwrap_or_else(PoisonError::into_inner);
                *done += more;
                listen.0(Progress { done: *done, total });
            }
        }
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Some(..)" } else { "None" })
    }
}
