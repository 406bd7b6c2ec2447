//! A coordinator, its workers and a nats-server, each a real process on loopback.

mod refusals;
mod sharing;
mod surviving;

use crate::processes::{Process, wait_for};
use crate::*;

struct Nats {
    process: Option<Process>,
    folder: PathBuf,
    options: Vec<String>,
    /// -1 until it has chosen one.
    port: String,
}

impl Nats {
    /// The desk's commands use it from now on, and each has one thread.
    fn start(desk: &mut Desk, options: &[&str]) -> Self {
        let options = options.iter().map(ToString::to_string).collect();
        let mut nats = Self { process: None, folder: desk.path(""), options, port: "-1".into() };
        nats.restart();
        let url = format!("--set=cluster.url=nats://127.0.0.1:{}", nats.port);
        desk.options.extend([url, "--set=cluster.lease_seconds=2".into(), "--set=threads=1".into()]);
        nats
    }

    fn restart(&mut self) {
        self.process = None;
        // Debian puts it where only root's PATH looks.
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        let mut command = Command::new("nats-server");
        command.env("PATH", path).current_dir(&self.folder).stderr(Stdio::null()).args(&self.options);
        command.args([
            "--addr=127.0.0.1",
            "--jetstream",
            "--store_dir=nats",
            "--ports_file_dir=.",
            "--port",
            &self.port,
        ]);
        let process = self.process.insert(Process(command.spawn().expect("these tests need nats-server")));
        let file = self.folder.join(format!("nats-server_{}.ports", process.0.id()));
        let ports: Value = wait_for("nats-server", || serde_json::from_slice(&std::fs::read(&file).ok()?).ok());
        self.port = text(&ports["nats"][0]).rsplit(':').next().unwrap().into();
    }
}

fn joined(mut worker: Process) -> Process {
    let mut line = String::new();
    std::io::BufRead::read_line(&mut std::io::BufReader::new(worker.0.stdout.as_mut().unwrap()), &mut line).unwrap();
    assert!(line.starts_with("Joined"), "{line}");
    worker
}

impl Desk {
    /// As on another machine: it has no models, and cannot see the desk's files by their relative paths.
    fn worker_command(&self, options: &[&str]) -> Command {
        let home = tempfile::tempdir_in(self.folder.path()).unwrap().keep();
        let mut command = self.command(&[&["worker"], options].concat());
        command
            .current_dir(&home)
            .env("TMPDIR", &home)
            .env("RAGWELL_CACHE_DIR", home.join("cache"))
            .env("HF_HUB_OFFLINE", "1");
        command
    }

    /// Returns once it has joined.
    fn worker(&self, options: &[&str]) -> Process {
        joined(self.start_worker(options))
    }

    fn start_worker(&self, options: &[&str]) -> Process {
        Process(self.worker_command(options).stderr(Stdio::inherit()).spawn().unwrap())
    }

    fn workers(&self) -> Vec<Value> {
        list(&self.json(&["status"])["workers"]).into()
    }

    /// The adapter, and each step's loss, that this command gives without the cluster.
    fn alone(&mut self, train: &[&str]) -> (Value, Vec<Value>) {
        self.data = "alone";
        let result = (self.json(&[train, &["--set=cluster.url="]].concat())["adapter"].clone(), self.losses());
        self.data = "data";
        result
    }

    fn losses(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.path(self.data).join("runs/run-1.jsonl")).unwrap();
        let steps = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        steps.map(|step| json!([step["stage"], step["step"], step["loss"]])).collect()
    }
}
