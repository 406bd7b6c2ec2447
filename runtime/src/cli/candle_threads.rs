//! candle runs element-wise steps on a pool of its own, with a spinning thread for every core.
#![allow(unsafe_code)]

/// The pool would ignore `--threads` and fight ragwell's threads for the cores, and only this variable sizes it.
/// Must be the first thing that the program does.
pub fn keep_to_the_calling_thread() {
    // SAFETY: no other thread exists yet, so none can be reading the environment.
    unsafe { std::env::set_var("CANDLE_NUM_THREADS", "1") };
}
