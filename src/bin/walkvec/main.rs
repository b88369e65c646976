//! The `walkvec` command: runs SQL on a database, with SQLite and walkvec built in, or imports a file.

mod import;
mod run;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

type Error = Box<dyn std::error::Error>;
type Result<T> = std::result::Result<T, Error>;

/// Runs SQL on a SQLite database, with walkvec's functions. Rows print with `|` between the values.
#[derive(Parser)]
#[command(
    version,
    args_conflicts_with_subcommands = true,
    disable_help_subcommand = true
)]
struct Arguments {
    #[command(flatten)]
    run: Option<run::Arguments>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Makes a new table from a file, whole or not at all
    Import(import::Arguments),
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let result = match (arguments.command, arguments.run) {
        (Some(Command::Import(import)), _) => import::import(&import),
        (None, run) => run::run(run.expect("a database is required without a subcommand")),
    };
    match result {
        Err(error) if !is_broken_pipe(&error) => {
            eprintln!("walkvec: {error}");
            ExitCode::from(run::failure_code())
        }
        _ => ExitCode::SUCCESS,
    }
}

/// A reader such as `head` has had enough.
fn is_broken_pipe(error: &Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
