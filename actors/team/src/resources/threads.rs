//! Thread pools for the models.

use anyhow::Result;
use ragwell_platform::Priority;

#[derive(Clone, Copy)]
pub struct Threads {
    pub count: usize,
    /// The priority of work that nobody waits for.
    pub background: Priority,
}

impl Threads {
    /// A pool that gives way to the threads that answer.
    pub fn background_pool(self, name: &'static str) -> Result<rayon::ThreadPool> {
        self.pool(name, self.background)
    }

    pub fn pool(self, name: &'static str, priority: Priority) -> Result<rayon::ThreadPool> {
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(self.count)
            .thread_name(move |index| format!("{name}-{index}"))
            .start_handler(move |_| priority.apply());
        Ok(builder.build()?)
    }
}
