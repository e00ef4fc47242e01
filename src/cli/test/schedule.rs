//! Work on several threads, with its results in order.

use std::collections::HashMap;
use std::sync::{Mutex, mpsc};
use std::thread;

use spvray_scenes::{Error, Result};

/// As much as a main thread has on Linux, so that every command takes the same input everywhere.
pub const STACK_BYTES: usize = 8 << 20;

/// Hands each result to `take` as soon as all those before it are in.
pub fn in_order<T: Sync, U: Send>(
    items: &[T],
    workers: usize,
    work: impl Fn(&T) -> U + Sync,
    mut take: impl FnMut(U),
) -> Result<()> {
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().expect("no thread panics with the lock").next();
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, workers.min(items.len())) {
            let work = &work;
            let drain = move || std::iter::from_fn(next).try_for_each(|(index, item)| sender.send((index, work(item))));
            let started = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain);
            started.map_err(|cause| Error::new(format!("cannot start threads: {cause}")))?;
        }
        let (mut waiting, mut due) = (HashMap::new(), 0);
        for (index, result) in receiver {
            waiting.insert(index, result);
            while let Some(result) = waiting.remove(&due) {
                take(result);
                due += 1;
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_item_may_wait_for_the_last() {
        let (sender, receiver) = mpsc::channel();
        let (receiver, mut taken) = (Mutex::new(receiver), Vec::new());
        let work = |&item: &u32| {
            match item {
                0 => receiver.lock().unwrap().recv_timeout(std::time::Duration::from_secs(60)).unwrap(),
                3 => sender.send(()).unwrap(),
                _ => {}
            }
            item
        };
        in_order(&[0, 1, 2, 3], 2, work, |item| taken.push(item)).unwrap();
        assert_eq!(taken, [0, 1, 2, 3]);
    }
}
