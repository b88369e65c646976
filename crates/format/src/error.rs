use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {source}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        source: io::Error,
    },
    #[error("{} is damaged: {reason}; train the model again to repair it, or drop it", path.display())]
    Damaged { path: PathBuf, reason: String },
    #[error(
        "{} is damaged: {reason}; restore it from a backup, or delete it and train again to put the names back",
        path.display()
    )]
    DamagedNames { path: PathBuf, reason: String },
    #[error("{} has format version {found}, and this release reads up to version {known}; upgrade walkvec", path.display())]
    LaterFormat {
        path: PathBuf,
        found: u64,
        known: u64,
    },
    #[error("unknown model '{reference}' in the store {}", store.display())]
    UnknownModel { reference: String, store: PathBuf },
    #[error("{0}")]
    Invalid(String),
    #[error("the work was cancelled")]
    Cancelled,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Long calls ask this often, and end with [`Error::Cancelled`] once it says true.
pub type Cancelled<'a> = &'a (dyn Fn() -> bool + Sync);

pub fn never_cancelled() -> bool {
    false
}

pub(crate) fn proceed(cancelled: Cancelled) -> Result<()> {
    if cancelled() {
        Err(Error::Cancelled)
    } else {
        Ok(())
    }
}

pub(crate) fn damaged(path: &Path, reason: impl ToString) -> Error {
    Error::Damaged {
        path: path.to_owned(),
        reason: reason.to_string(),
    }
}

pub(crate) trait During<T> {
    /// Says what was being done to which file.
    fn during(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> During<T> for std::result::Result<T, E> {
    fn during(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io {
            action,
            path: path.to_owned(),
            source: source.into(),
        })
    }
}
