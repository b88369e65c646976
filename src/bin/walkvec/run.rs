//! Running SQL, and printing its rows.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, process};

use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection};
use walkvec_format::Key;

use crate::Result;

/// What shells expect of a program that Ctrl-C ended.
const INTERRUPTED_CODE: u8 = 130;

#[derive(clap::Args)]
#[group(id = "run")]
pub struct Arguments {
    /// The database file, or :memory:
    database: PathBuf,
    /// SQL to run after the files; standard input, if there is neither
    sql: Vec<String>,
    /// A file of SQL to run; may be repeated
    #[arg(short, long)]
    file: Vec<PathBuf>,
    /// Print each result's column names above it
    #[arg(long)]
    header: bool,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn failure_code() -> u8 {
    if INTERRUPTED.load(Relaxed) {
        INTERRUPTED_CODE
    } else {
        1
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let read = |path: &PathBuf| {
        fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
    };
    let mut scripts = arguments
        .file
        .iter()
        .map(read)
        .collect::<std::result::Result<Vec<_>, _>>()?;
    scripts.extend(arguments.sql);
    if scripts.is_empty() {
        scripts.push(io::read_to_string(io::stdin())?);
    }

    let connection = Connection::open(&arguments.database)?;
    walkvec::register(&connection)?;
    let handle = connection.get_interrupt_handle();
    ctrlc::set_handler(move || {
        if INTERRUPTED.swap(true, Relaxed) {
            process::exit(INTERRUPTED_CODE.into())
        } else {
            handle.interrupt()
        }
    })?;

    let mut out = BufWriter::new(io::stdout().lock());
    for script in &scripts {
        let mut statements = Batch::new(&connection, script);
        while let Some(mut statement) = statements.next()? {
            // SQLite forgets an interrupt that came between two statements.
            if INTERRUPTED.load(Relaxed) {
                return Err("interrupted".into());
            }
            let columns = statement.column_count();
            if arguments.header && columns > 0 {
                writeln!(out, "{}", statement.column_names().join("|"))?;
            }
            let mut rows = statement.raw_query();
            while let Some(row) = rows.next()? {
                for column in 0..columns {
                    print(&mut out, row.get_ref(column)?)?;
                    out.write_all(if column + 1 < columns { b"|" } else { b"\n" })?;
                }
            }
            out.flush()?;
        }
    }
    Ok(())
}

fn print(out: &mut impl Write, value: ValueRef) -> io::Result<()> {
    match value {
        ValueRef::Null => Ok(()),
        ValueRef::Integer(integer) => write!(out, "{integer}"),
        ValueRef::Real(real) => write!(out, "{real:?}"),
        ValueRef::Text(text) => out.write_all(text),
        ValueRef::Blob(blob) => write!(out, "{}", Key::Blob(blob)),
    }
}
