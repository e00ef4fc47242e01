//! The command line: arguments, files, printing and exit statuses. Each command has a file of its own.

mod capture;
pub mod cluster;
mod compare;
mod completions;
mod crash;
mod dap;
mod debug;
mod debugger;
mod execute;
mod explain;
mod flags;
mod freeze;
mod init;
mod inspect;
mod output;
mod progress;
mod run;
mod schema;
mod status;
mod test;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, Subcommand};
use spvray_report::diagnostic;
use spvray_report::json::Refusal;
use spvray_scenes::{Error, Result};

use self::cluster::Cluster;
use self::flags::cause_of;
use self::status::Status;

/// Runs SPIR-V ray-tracing shaders on the CPU, and says what they must produce and where they break the rules.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 fine; 1 an expectation or comparison failed; 2 bad or unsupported input; \
                  3 a finding, or the step budget ran out."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run a Vulkan program, and check its ray tracing: findings, and the device against the reference
    Check(capture::check::Arguments),
    /// Run a Vulkan program, and record its ray-tracing dispatches as jobs
    Capture(capture::Arguments),
    /// Run a job and check its expectations
    Run(run::Arguments),
    /// Run every job under some paths
    Test(test::Arguments),
    /// Show a module's entry points, bindings, layouts and payloads, and anything unsupported
    Inspect(inspect::Arguments),
    /// Judge a GPU's results against the reference
    Compare(compare::Arguments),
    /// Tell the story of one invocation's rays
    Explain(explain::Arguments),
    /// Step through one invocation, forwards and backwards
    Debug(debug::Arguments),
    /// Serve the debugger to an editor, over the Debug Adapter Protocol
    Dap(dap::Arguments),
    /// Write a job file that runs, from the shaders' own interfaces
    Init(init::Arguments),
    /// Write a job with its modules and data, so that it runs anywhere with no compiler
    Freeze(freeze::Arguments),
    /// Print the JSON Schema of job files
    Schema,
    /// Print completions for a shell
    Completions(completions::Arguments),
}

pub fn main() -> ExitCode {
    main_with(&Vec::from_iter(std::env::args_os()), None).into()
}

/// Gives the exit status. The first argument is the command's name. Only `run` and `test` use a cluster.
pub fn main_with(arguments: &[OsString], cluster: Option<Arc<dyn Cluster>>) -> u8 {
    if !cfg!(windows) {
        return carry_out(arguments, cluster);
    }
    // There the main thread has only 1 MiB of stack.
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(test::STACK_BYTES);
        let thread = builder.spawn_scoped(scope, || carry_out(arguments, cluster)).expect("a first thread can start");
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn carry_out(arguments: &[OsString], cluster: Option<Arc<dyn Cluster>>) -> u8 {
    let Arguments { mut command, json } = match Arguments::try_parse_from(arguments) {
        Ok(parsed) => parsed,
        Err(error) => return refuse(&error, arguments),
    };
    if let Command::Run(run::Arguments { flags, .. }) | Command::Test(test::Arguments { flags, .. }) = &mut command {
        flags.cluster = cluster;
    }
    crash::prepare(json);
    let status: Result<Status> = match command {
        Command::Check(arguments) => capture::check::main(&arguments, json),
        Command::Capture(arguments) => capture::main(&arguments, json),
        Command::Run(arguments) => run::main(&arguments, json),
        Command::Test(arguments) => test::main(&arguments, json),
        Command::Inspect(arguments) => inspect::main(&arguments, json),
        Command::Compare(arguments) => compare::main(&arguments, json),
        Command::Explain(arguments) => explain::main(&arguments, json),
        Command::Debug(arguments) => debug::main(&arguments, json),
        Command::Dap(arguments) => dap::main(&arguments, json),
        Command::Init(arguments) => init::main(&arguments, json),
        Command::Freeze(arguments) => freeze::main(&arguments, json),
        Command::Schema => Ok(schema::main()),
        Command::Completions(arguments) => completions::main(&arguments, json),
    };
    status.unwrap_or_else(|error| {
        output::warn(diagnostic::error(&error));
        if json {
            output::say_json(&Refusal::new(&error));
        }
        Status::BadInput
    }) as u8
}

/// Prints help, or what is wrong with the arguments. A script that asked for JSON still gets its object.
fn refuse(error: &clap::Error, arguments: &[OsString]) -> u8 {
    if error.use_stderr()
        && arguments.iter().take_while(|&argument| argument != "--").any(|argument| argument == "--json")
    {
        output::say_json(&Refusal::new(&Error::new(cause_of(error))));
    }
    _ = error.print();
    error.exit_code() as u8
}
