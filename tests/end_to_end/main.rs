//! The program and the library as their users meet them, with real models.

mod adapters;
mod answers;
mod backup;
mod cluster;
mod documents;
mod durability;
mod errors;
mod feedback;
mod figures;
mod first_steps;
mod folders;
mod formats;
mod gpu_path;
mod honesty;
mod improving;
mod layout;
mod library;
mod naming;
mod outcomes;
mod processes;
mod recipe;
mod released;
mod restarts;
mod retiring;
mod retrieval;
mod seeing;
mod starter;
mod tables;
mod training;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tempfile::TempDir;

const DOCK: &str = "# Dock\n\nThe ramp is greased on Mondays. Bay 4 closes at 17:40.\n";
const BOILER: &str = "The boiler is serviced every March.\n";
const UNVERIFIED: &str = "--set=answer.min_confidence=0";
const BAY_4: &str = "When does bay 4 close?";

/// Each test uses every core, and llama.cpp's threads spin while they wait for one.
static CORES: Mutex<()> = Mutex::new(());

fn fixture(path: &str) -> String {
    format!("{}/../tests/{path}", std::env::var("CARGO_MANIFEST_DIR").unwrap())
}

/// A person's folder, with a data folder in it.
struct Desk {
    folder: TempDir,
    data: &'static str,
    options: Vec<String>,
    _cores: MutexGuard<'static, ()>,
}

impl Desk {
    /// With the `tiny` profile. The model's replies are given unverified, which spares each command loading the reader.
    fn new() -> Self {
        let mut desk = Self::verifying();
        desk.options.push(UNVERIFIED.into());
        desk
    }

    /// With the `tiny` profile as it is.
    fn verifying() -> Self {
        let _cores = CORES.lock().unwrap_or_else(PoisonError::into_inner);
        Self { folder: TempDir::new().unwrap(), data: "data", options: vec!["--config=tiny".into()], _cores }
    }

    /// With a two-layer random model, which trains in moments.
    fn with_toy_model() -> Self {
        let mut desk = Self::new();
        desk.options.push(format!("--model={}", fixture("reference/llama")));
        let settings = ["sft.learning_rate=0.005", "answer.short_tokens=12", "answer.full_tokens=12"];
        desk.options.extend(settings.map(|setting| format!("--set={setting}")));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn write_rows(&self, name: &str, rows: impl IntoIterator<Item = Value>) {
        self.write(name, rows.into_iter().map(|row| format!("{row}\n")).collect::<String>());
    }

    /// Eighty questions, each with its own passage and all with this answer.
    fn write_lesson(&self, name: &str, answer: &str) {
        let row = |n| {
            let passage = format!("Locker {n} is on deck {}.", n % 7);
            json!({ "question": format!("Where is locker {n}?"), "answers": [answer], "contexts": [{ "text": passage }] })
        };
        self.write_rows(name, (0..80).map(row));
    }

    fn add_handbook(&self) {
        self.write("docs/dock.md", DOCK);
        self.write("docs/boiler.txt", BOILER);
        assert_eq!(self.json(&["add", "docs"])["added"], 2);
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ragwell"));
        command.current_dir(self.folder.path()).args(["--data-dir", self.data]).args(&self.options).args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &[&str], input: &str) -> Output {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    fn words(&self, arguments: &[&str], input: &str) -> String {
        let output = self.run(arguments, input);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn json_with_status(&self, arguments: &[&str], status: i32) -> Value {
        let output = self.run(&[&["--json"], arguments].concat(), "");
        assert_eq!(output.status.code(), Some(status), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn json(&self, arguments: &[&str]) -> Value {
        self.json_with_status(arguments, 0)
    }

    /// What `chat` replies to the lines, and its exit status.
    fn chat(&self, lines: &str) -> (Vec<Value>, Option<i32>) {
        let output = self.run(&["chat", "--json"], lines);
        let replies = serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
        (replies, output.status.code())
    }

    #[track_caller]
    fn assert_fails(&self, arguments: &[&str], status: i32, expected: &[&str]) {
        let output = self.run(arguments, "");
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{arguments:?}: {message}");
        assert!(expected.iter().all(|part| message.contains(part)), "{arguments:?}: {message}");
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

/// A copy of a model's folder with `change` applied to its `config.json`.
fn copy_model(from: &str, to: &Path, change: impl FnOnce(&mut Value)) {
    std::fs::create_dir_all(to).unwrap();
    for file in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
    let mut config = serde_json::from_slice(&std::fs::read(to.join("config.json")).unwrap()).unwrap();
    change(&mut config);
    std::fs::write(to.join("config.json"), config.to_string()).unwrap();
}
