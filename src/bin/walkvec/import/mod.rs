//! `walkvec import DATABASE TABLE FILE`: a published file as a new table.

mod delimited;
mod input;
mod matrix_market;
mod ntriples;
mod parquet;
mod records;
mod table;
mod word2vec;

use std::path::PathBuf;

use clap::ValueEnum;
use rusqlite::Connection;

use self::input::Input;
use self::records::Separator;
use self::table::NewTable;
use crate::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database file, which is made if it is not there
    database: PathBuf,
    /// The name of the new table
    table: String,
    /// The file; a final .gz means that it is gzipped
    file: PathBuf,
    /// The file's format, where its extension does not say
    #[arg(long)]
    format: Option<Format>,
    /// What stands between the cells of delimited text: one character, `tab`, or `blanks`
    #[arg(long)]
    separator: Option<Separator>,
    /// The names of the columns, for delimited text without a header: src,dst
    #[arg(long, value_delimiter = ',', conflicts_with = "header")]
    columns: Option<Vec<String>>,
    /// Take the first row of delimited text as its header, though it holds numbers
    #[arg(long)]
    header: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// .csv, .tsv, .tab; with blanks between the cells: .txt, .edges, .edgelist
    Delimited,
    /// .mtx
    MatrixMarket,
    /// .nt
    Ntriples,
    /// .parquet
    Parquet,
    /// .vec, .w2v
    Word2vec,
    /// .bin
    Word2vecBinary,
}

pub fn import(arguments: &Arguments) -> Result<()> {
    let in_file = |cause| format!("{}: {cause}", arguments.file.display());
    let input = Input::new(&arguments.file).map_err(in_file)?;
    let format = arguments
        .format
        .or_else(|| format_of(arguments, &input.extension()));
    let format = format.ok_or_else(|| {
        in_file("its extension names no format; give --separator or --format".into())
    })?;

    let mut connection = Connection::open(&arguments.database)?;
    // Any failure drops the transaction, and the table with it.
    let transaction = connection.transaction()?;
    let mut table = NewTable::named(&transaction, &arguments.table);
    read(format, arguments, &input, &mut table).map_err(in_file)?;
    let summary = table.finish().map_err(in_file)?;
    transaction.commit()?;
    eprintln!("{summary}");
    Ok(())
}

fn format_of(arguments: &Arguments, extension: &str) -> Option<Format> {
    match extension {
        _ if arguments.separator.is_some() || Separator::of_extension(extension).is_some() => {
            Some(Format::Delimited)
        }
        "mtx" => Some(Format::MatrixMarket),
        "nt" => Some(Format::Ntriples),
        "parquet" => Some(Format::Parquet),
        "vec" | "w2v" => Some(Format::Word2vec),
        "bin" => Some(Format::Word2vecBinary),
        _ => None,
    }
}

fn read(format: Format, arguments: &Arguments, input: &Input, table: &mut NewTable) -> Result<()> {
    match format {
        Format::Delimited => {
            let separator = arguments
                .separator
                .or_else(|| Separator::of_extension(&input.extension()));
            let separator =
                separator.ok_or("its extension names no separator; give --separator")?;
            let header = match &arguments.columns {
                Some(names) => delimited::Header::Absent(names),
                None if arguments.header => delimited::Header::Present,
                None => delimited::Header::UnlessNumbers,
            };
            delimited::read(input, separator, header, table)
        }
        _ if arguments.columns.is_some() || arguments.header => {
            Err("--columns and --header are for delimited text".into())
        }
        Format::MatrixMarket => matrix_market::read(input, table),
        Format::Ntriples => ntriples::read(input, table),
        Format::Parquet => parquet::read(input, table),
        Format::Word2vec => word2vec::read_text(input, table),
        Format::Word2vecBinary => word2vec::read_binary(input, table),
    }
}
