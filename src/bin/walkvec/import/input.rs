//! The file being imported, gzipped or not.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::Result;

pub struct Input<'a> {
    pub path: &'a Path,
}

fn lower_case_extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

impl<'a> Input<'a> {
    pub fn new(path: &'a Path) -> Result<Self> {
        // Delimited text is read twice, which a pipe does not allow.
        if path.metadata()?.is_file() {
            Ok(Self { path })
        } else {
            Err("it is not a plain file".into())
        }
    }

    fn is_gzipped(&self) -> bool {
        lower_case_extension(self.path) == "gz"
    }

    /// The extension before any `.gz`.
    pub fn extension(&self) -> String {
        if self.is_gzipped() {
            lower_case_extension(&self.path.with_extension(""))
        } else {
            lower_case_extension(self.path)
        }
    }

    pub fn open(&self) -> Result<Box<dyn BufRead>> {
        let file = File::open(self.path)?;
        Ok(if self.is_gzipped() {
            Box::new(BufReader::new(MultiGzDecoder::new(file)))
        } else {
            Box::new(BufReader::new(file))
        })
    }
}
