//! The limits on one input. They count processor time, so a busy machine raises no false alarm. Linux only.

use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, panic, process, thread};

const MAX_TIME: Duration = Duration::from_secs(10);
const MAX_RESIDENT_BYTES: u64 = 2 << 30;

#[derive(Clone, Default)]
pub struct Watch {
    /// The processor time at which the present input started.
    started: Arc<Mutex<Duration>>,
    panic: Arc<Mutex<(String, String)>>,
}

impl Watch {
    pub fn start() -> Self {
        let watch = Self { started: Arc::new(Mutex::new(processor_time())), ..Self::default() };
        let (guard, last) = (watch.clone(), watch.panic.clone());
        thread::spawn(move || guard.guard());
        panic::set_hook(Box::new(move |info| {
            let place = info.location().map(ToString::to_string).unwrap_or_default();
            let payload = info.payload();
            let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            *last.lock().expect("nothing panics with the lock") = (place, message.unwrap_or_default().into());
        }));
        watch
    }

    pub fn time<T>(&self, work: impl FnOnce() -> T) -> (T, Duration) {
        let start = processor_time();
        *self.started.lock().expect("nothing panics with the lock") = start;
        (work(), processor_time() - start)
    }

    /// Its place and its message.
    pub fn last_panic(&self) -> (String, String) {
        self.panic.lock().expect("nothing panics with the lock").clone()
    }

    fn guard(&self) -> ! {
        let excess = loop {
            thread::sleep(Duration::from_millis(50));
            let started = *self.started.lock().expect("nothing panics with the lock");
            if processor_time() - started > MAX_TIME {
                break format!("{MAX_TIME:?}");
            }
            if 4096 * statistic(24) > MAX_RESIDENT_BYTES {
                break format!("{MAX_RESIDENT_BYTES} bytes");
            }
        };
        println!("the latest input took more than {excess}");
        process::exit(1)
    }
}

/// User and system time, which the kernel reports in hundredths of a second.
fn processor_time() -> Duration {
    Duration::from_millis(10 * (statistic(14) + statistic(15)))
}

/// A field of `/proc/self/stat`, as proc(5) numbers them. The second is a name in brackets.
fn statistic(field: usize) -> u64 {
    let line = fs::read_to_string("/proc/self/stat").expect("the fuzzer needs Linux");
    let value = line.rsplit(") ").next().and_then(|rest| rest.split(' ').nth(field - 3)?.parse().ok());
    value.expect("the field is a number")
}
