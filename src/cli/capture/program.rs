//! Runs a program under the layer, and follows it until it ends.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, Once};
use std::thread::sleep;
use std::time::{Duration, Instant};

use spvray_interp::Cancellation;
use spvray_layer::protocol::{Event, Settings};
use spvray_scenes::{Error, Result};

use super::layer;
use super::story::{Capture, Ending, Story};
use crate::cli::output::warn;

const POLL: Duration = Duration::from_millis(10);
/// How long a program has to end when it is asked to.
const GRACE: Duration = Duration::from_secs(2);

/// How long a program may go with no news before it is stopped.
#[derive(Clone, Copy)]
pub struct Patience {
    pub before_first: Duration,
    pub during_one: Duration,
    pub after_one: Duration,
}

/// The layer's events, as they are added to a file.
struct Journal {
    file: BufReader<File>,
    /// The start of a line whose end has not been written yet.
    line: String,
}

/// With no `patience` it runs for as long as it likes. With `as_json`, what it prints goes to standard error.
pub fn run(
    command: &[OsString],
    settings: &Settings,
    patience: Option<Patience>,
    as_json: bool,
) -> Result<(Story, Ending)> {
    let unwritable = |cause| Error::in_file(&settings.out, format!("cannot be written: {cause}"));
    // The system's temporary folder may forbid libraries.
    let folder = tempfile::Builder::new().prefix(".layer-").tempdir_in(&settings.out).map_err(unwritable)?;
    // But this must outlast a disk that the captures fill.
    let journal = tempfile::NamedTempFile::new().map_err(|cause| Error::new(format!("no temporary file: {cause}")))?;
    let settings = Settings { journal: Some(journal.path().into()), ..settings.clone() };

    let (program, mut child) = (Path::new(&command[0]), Command::new(&command[0]));
    child.args(&command[1..]).envs(layer::install(folder.path(), &settings)?);
    if as_json {
        child.stdout(io::stderr());
    }
    let interrupt = next_interrupt();
    let followed = journal.reopen().and_then(|file| {
        follow(child.spawn()?, Journal { file: BufReader::new(file), line: String::new() }, patience, &interrupt)
    });
    let (mut story, ending) = followed.map_err(|cause| Error::in_file(program, format!("cannot be run: {cause}")))?;
    story.partial_prefix = settings.partial_prefix();
    Ok((story, ending))
}

fn follow(
    mut child: Child,
    mut journal: Journal,
    patience: Option<Patience>,
    interrupt: &Cancellation,
) -> io::Result<(Story, Ending)> {
    let (mut story, mut last_news) = (Story::default(), Instant::now());
    let ending = loop {
        if let Some(status) = child.try_wait()? {
            break Ending::new(status, interrupt.is_cancelled());
        }
        if journal.tell(&mut story) {
            last_news = Instant::now();
        }
        if interrupt.is_cancelled() || patience.is_some_and(|it| last_news.elapsed() > it.limit(&story)) {
            break Ending::new(stop(&mut child)?, true);
        }
        sleep(POLL);
    };
    journal.tell(&mut story);
    Ok((story, ending))
}

fn stop(child: &mut Child) -> io::Result<ExitStatus> {
    #[cfg(unix)]
    {
        use nix::sys::signal::{Signal, kill};
        _ = kill(nix::unistd::Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM);
    }
    let asked = Instant::now();
    while cfg!(unix) && asked.elapsed() < GRACE && child.try_wait()?.is_none() {
        sleep(POLL);
    }
    child.kill()?;
    child.wait()
}

/// A flag that the next Ctrl-C raises, in place of ending spvray.
pub fn next_interrupt() -> Cancellation {
    static CURRENT: Mutex<Option<Cancellation>> = Mutex::new(None);
    static HANDLER: Once = Once::new();
    let current = || CURRENT.lock().expect("no thread panics with the lock");
    // Where the signal is ignored, it stays so.
    HANDLER.call_once(|| _ = ctrlc::try_set_handler(move || current().iter().for_each(Cancellation::cancel)));
    current().insert(Cancellation::default()).clone()
}

/// Removes what is not a whole capture. With `keep_jobs`, a dispatch that lacks only the device's results is kept.
pub fn tidy(out: &Path, story: &mut Story, keep_jobs: bool) {
    for capture in std::mem::take(&mut story.running).into_iter().filter(|_| keep_jobs) {
        let folder = spvray_job::numbered("unfinished", '-').find(|name| !out.join(name).exists()).unwrap_or_default();
        if fs::rename(out.join(&capture.folder), out.join(&folder)).is_ok() {
            _ = fs::remove_dir_all(out.join(&folder).join(spvray_layer::protocol::DEVICE_FOLDER));
            story.captures.push(Capture { folder, ..capture });
        }
    }
    let entries = fs::read_dir(out).into_iter().flatten().flatten();
    for partial in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&story.partial_prefix)) {
        _ = fs::remove_dir_all(partial.path());
    }
}

impl Patience {
    fn limit(self, story: &Story) -> Duration {
        match (story.is_busy(), story.has_met_a_dispatch()) {
            (true, _) => self.during_one,
            (false, true) => self.after_one,
            (false, false) => self.before_first,
        }
    }
}

impl Journal {
    /// Adds the new events to a story, and shows them. Tells whether any was about a dispatch or a build.
    fn tell(&mut self, story: &mut Story) -> bool {
        let mut has_news = false;
        while self.file.read_line(&mut self.line).is_ok() && self.line.ends_with('\n') {
            let Some(event) = Event::of_line(std::mem::take(&mut self.line).trim_end_matches('\n')) else { continue };
            if event.is_news() || matches!(event, Event::Opened { .. } | Event::Ready { .. }) {
                warn(format_args!("spvray: {event}"));
            }
            has_news |= !matches!(event, Event::Opened { .. } | Event::Closed { .. });
            story.add(event);
        }
        has_news
    }
}
