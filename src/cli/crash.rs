//! A driver runs in our process, so its crash would end the command with a bare signal. This says what happened instead.

use std::sync::OnceLock;

use spvray_report::{diagnostic, json};
use spvray_scenes::Error;

/// For the standard output and the standard error. A signal handler may not allocate, so they are worded beforehand.
static LAST_WORDS: OnceLock<[String; 2]> = OnceLock::new();

pub fn prepare(as_json: bool) {
    let error = Error::new(
        "the Vulkan driver crashed; `spvray run --checks all` tells whether the job has undefined behaviour that could cause that",
    );
    let object = if as_json { json::text(&json::Refusal::new(&error)) + "\n" } else { String::new() };
    _ = LAST_WORDS.set([object, diagnostic::plain(&diagnostic::error(&error)) + "\n"]);
}

/// To be called before a driver is loaded.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn watch() {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Relaxed;

    use nix::libc;
    use nix::sys::signal::Signal::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, sigaction};

    extern "C" fn on_crash(_: libc::c_int) {
        // Several of a driver's threads may crash at once. The first speaks, and ends them all.
        static HAS_CRASHED: AtomicBool = AtomicBool::new(false);
        while HAS_CRASHED.swap(true, Relaxed) {
            std::hint::spin_loop();
        }
        for (file, words) in
            [libc::STDOUT_FILENO, libc::STDERR_FILENO].into_iter().zip(LAST_WORDS.get().into_iter().flatten())
        {
            // SAFETY: the bytes are those of a string that is never freed.
            unsafe { libc::write(file, words.as_ptr().cast(), words.len()) };
        }
        // SAFETY: this ends the process without running anything more in it.
        unsafe { libc::_exit(super::status::Status::BadInput as libc::c_int) }
    }

    let action = SigAction::new(SigHandler::Handler(on_crash), SaFlags::SA_ONSTACK, SigSet::all());
    for signal in [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT] {
        // SAFETY: the handler calls only functions that POSIX lets a handler call.
        _ = unsafe { sigaction(signal, &action) };
    }
}

#[cfg(not(unix))]
pub fn watch() {}
