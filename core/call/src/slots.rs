//! Values that threads share, or that are loaded when they are first needed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

/// Ignores poisoning: a panic elsewhere never leaves a value behind these locks half-changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the value in `slot`, and loads it first if the slot is empty.
pub fn get_or_load<T>(slot: &mut Option<T>, load: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    let value = match slot.take() {
        Some(value) => value,
        None => load()?,
    };
    Ok(slot.insert(value))
}

/// Like [`get_or_load`], for a slot that threads share. Other threads wait while the value is loaded.
pub fn get_or_load_shared<T>(slot: &Mutex<Option<Arc<T>>>, load: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
    let mut slot = lock(slot);
    let value = get_or_load(&mut slot, || load().map(Arc::new))?;
    Ok(value.clone())
}
