//! `spvray completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use spvray_scenes::Result;

use super::Status;
use super::output::say;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  spvray completions bash > ~/.local/share/bash-completion/completions/spvray
  spvray completions zsh > ~/.zfunc/_spvray
  spvray completions fish > ~/.config/fish/completions/spvray.fish")]
pub struct Arguments {
    /// The shell to complete in
    shell: Shell,
}

pub fn main(arguments: &Arguments, as_json: bool) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), "spvray", &mut script);
    let script = String::from_utf8_lossy(&script);
    if as_json {
        say(serde_json::json!({ "script": script }))
    } else {
        say(script.trim_end())
    }
    Ok(Status::Fine)
}
