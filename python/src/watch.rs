//! Long work, which frees the interpreter's lock, tells its progress and stops at Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;
use spvray::{Cancellation, Job, Progress};

use crate::convert::OrRaise;

const POLL: Duration = Duration::from_millis(50);
/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;

pub type Listener<'py> = Option<Bound<'py, PyAny>>;

#[derive(Clone, Default)]
pub struct Watch {
    pub cancellation: Cancellation,
    untold: Arc<Mutex<Option<Progress>>>,
}

impl Watch {
    pub fn over(&self, job: &Job) -> Job {
        let untold = self.untold.clone();
        let note = move |progress| *untold.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress);
        job.clone().cancelled_by(&self.cancellation).on_progress(note)
    }

    /// Only the thread that Python called on can see a signal, so the work goes to another.
    pub fn run<T: Send>(
        &self,
        py: Python,
        listener: Listener,
        work: impl FnOnce() -> spvray::Result<T> + Send,
    ) -> PyResult<T> {
        let (running, mut ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                let _running = running;
                work()
            })?;
            let watched = loop {
                let ended = &mut ended;
                let has_ended = py.detach(move || ended.recv_timeout(POLL)) != Err(RecvTimeoutError::Timeout);
                match py.check_signals().and_then(|()| self.tell(&listener)) {
                    Ok(()) if !has_ended => {}
                    watched => break watched.inspect_err(|_| self.cancellation.cancel()),
                }
            };
            let result = py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            self.cancellation.clear();
            self.take_untold();
            watched.and_then(|()| result.or_raise(py))
        })
    }

    fn tell(&self, listener: &Listener) -> PyResult<()> {
        match listener.as_ref().zip(self.take_untold()) {
            Some((listen, progress)) => listen.call1((progress.done, progress.total)).map(drop),
            None => Ok(()),
        }
    }

    fn take_untold(&self) -> Option<Progress> {
        self.untold.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}
