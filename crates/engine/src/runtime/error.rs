/// Why the engine stopped without a result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the work was cancelled")]
    Cancelled,
    #[error("training diverged (a vector is no longer finite); lower learning_rate")]
    Diverged,
    #[error("out of memory while allocating {0} bytes")]
    OutOfMemory(usize),
    #[error("{0}")]
    Input(String),
}

pub type Result<T> = std::result::Result<T, Error>;
