//! The `gridlark` command.

fn main() -> std::process::ExitCode {
    gridlark_cli::main().into()
}
