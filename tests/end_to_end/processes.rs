//! Programs that run beside a test.

use std::process::{Child, Command};
use std::time::{Duration, Instant};

/// It is killed when it is dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Process {
    pub fn signal(&self, name: &str) {
        signal(&self.0, name);
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        wait_for("a process to end", || self.0.try_wait().unwrap()).code()
    }
}

pub fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", child.id())).status().unwrap().success());
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(began.elapsed() < Duration::from_secs(120), "waited too long for {what}"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
