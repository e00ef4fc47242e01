//! A progress bar, drawn only on a terminal and only once the work has proved long.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(total: u64) -> Self {
        let style =
            ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left").expect("the template is valid");
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden());
        Self(bar.with_style(style).with_finish(ProgressFinish::AndClear))
    }

    /// Lets `print` write above the bar.
    pub fn above(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }

    pub fn advance(&self, done: u64) {
        self.0.inc(done);
        if self.0.is_hidden() && self.0.elapsed() > Duration::from_millis(400) {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
    }
}
