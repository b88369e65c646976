/// Why the engine stopped without a result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the work was cancelled")]
    Cancelled,
    #[error("training diverged (a vector is no longer finite); lower learning_rate")]
    Diverged,
    #[error("out of memory while allocating {0} bytes")]
    OutOfMemory(usize),
    #[error("the work needs at least {} of memory, and max_memory is {}", readable(*.needed), readable(*.limit))]
    OverLimit { needed: u64, limit: u64 },
    #[error("the work needs at least {} of memory, and {} is free", readable(*.needed), readable(*.free))]
    OverFree { needed: u64, free: u64 },
    #[error("{0}")]
    Input(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether the same work could succeed with more memory.
    pub fn is_lack_of_memory(&self) -> bool {
        matches!(
            self,
            Self::OutOfMemory(_) | Self::OverLimit { .. } | Self::OverFree { .. }
        )
    }
}

fn readable(bytes: u64) -> String {
    const MIB: u64 = 1 << 20;
    const GIB: u64 = 1 << 30;
    match bytes {
        ..MIB => format!("{bytes} bytes"),
        MIB..GIB => format!("{:.1} MiB", bytes as f64 / MIB as f64),
        _ => format!("{:.1} GiB", bytes as f64 / GIB as f64),
    }
}
