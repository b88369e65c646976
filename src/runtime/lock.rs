use std::sync::{Mutex, MutexGuard, PoisonError};

/// Caches stay valid if a panic passes through them. No lock is held across nested SQL.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
