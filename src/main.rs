//! The `spvray` command.

fn main() -> std::process::ExitCode {
    spvray::cli::main()
}
