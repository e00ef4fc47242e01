//! `spvray completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use serde::Serialize;
use spvray_scenes::Result;

use super::output::{say, say_json};
use super::status::Status;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  spvray completions bash > ~/.local/share/bash-completion/completions/spvray
  spvray completions zsh > ~/.zfunc/_spvray
  spvray completions fish > ~/.config/fish/completions/spvray.fish")]
pub struct Arguments {
    /// The shell to complete in
    shell: Shell,
}

#[derive(Serialize)]
struct Json<'a> {
    script: &'a str,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), "spvray", &mut script);
    let script = String::from_utf8_lossy(&script);
    if as_json {
        say_json(&Json { script: &script })
    } else {
        say(script.trim_end())
    }
    Ok(Status::Fine)
}
