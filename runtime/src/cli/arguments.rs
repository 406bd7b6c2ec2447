//! The command line's grammar and help.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use super::administration::Administer;
use super::help;
use super::teaching::Teach;
use super::training::{Compare, Train};
use crate::Style;
use crate::benchmarks::Workload;
use crate::program::{WorkerRole, parse_budget};

/// Answers questions from your documents, quotes its sources and fine-tunes itself
#[derive(Parser)]
#[command(name = "ragwell", version, after_help = help::EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// The folder for the library and its adapters [default: ~/.local/share/ragwell]
    #[arg(long, global = true, value_name = "DIR", env = "RAGWELL_DATA_DIR")]
    pub data_dir: Option<PathBuf>,
    /// tiny, edge, standard, desktop, gpu, cluster or a TOML file [default: ragwell.toml in the data folder, if any]
    #[arg(long, global = true, value_name = "NAME|FILE", env = "RAGWELL_CONFIG")]
    pub config: Option<PathBuf>,
    /// Change one setting; `ragwell settings` lists them
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// A hub name, a folder, a GGUF file (here, or as OWNER/REPOSITORY/FILE.gguf), ollama:NAME, or random:SHAPE
    #[arg(long, global = true, value_name = "NAME|PATH")]
    pub model: Option<String>,
    /// The seed of everything that is random in training
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,
    /// Threads to compute on [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<usize>,
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Index files and folders (PDF, Office, scans, HTML, mail, text and more), or bring them up to date
    Add {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Put them into this collection [default: the one that they or their folder are in]
        #[arg(long, value_name = "NAME")]
        collection: Option<String>,
        /// Go on following new, changed, renamed and deleted files, until Ctrl-C
        #[arg(long)]
        watch: bool,
    },
    /// Take files or folders out of the library; the files themselves stay
    Remove {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// List the documents in the library, and the files and pages that could not be read
    Docs,
    /// Embed the library again, after a change of embedder
    Reindex {
        /// Embed only the pictures, so that they are found by what they show
        #[arg(long)]
        pictures: bool,
    },
    /// Show the passages and figures that match a query
    Search {
        #[arg(required_unless_present = "image")]
        query: Vec<String>,
        /// Find figures that look like this image
        #[arg(long, value_name = "FILE")]
        image: Option<PathBuf>,
        /// How many to show
        #[arg(short, default_value_t = 5, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
        k: u16,
        #[command(flatten)]
        within: Within,
    },
    /// Answer a question from the documents, with quotes
    Ask {
        /// Read from standard input if it is `-` or left out
        question: Vec<String>,
        #[command(flatten)]
        manner: Manner,
    },
    /// Answer one question after another, a line each
    Chat(Manner),
    /// Learn from the documents and your feedback, and switch to the result if it is measurably better
    Improve {
        /// The whole run's wall time, like 20m or 2h
        #[arg(long, default_value = "30m", value_name = "TIME", value_parser = parse_budget)]
        budget: Duration,
        /// Train on nothing that resembles these files' questions, so that they stay a fair test
        #[arg(long, value_name = "FILE", num_args = 1..)]
        exclude: Vec<PathBuf>,
        /// Start from an adapter whose documents have not changed at all, or else from the base
        #[arg(long)]
        forget: bool,
        /// Train the vision model on the library's figures, whether it is its turn or not
        #[arg(long)]
        figures: bool,
    },
    #[command(flatten)]
    Teach(Teach),
    /// Score answers from elsewhere against their passages
    Check {
        /// Lines of {"id", "question", "contexts", "answer"}
        file: PathBuf,
    },
    /// Fine-tune on labelled questions, and switch to the result if it is measurably better
    Train(Train),
    /// Train the stages one after another, score each, and write tables and curves
    Report(Compare),
    /// Score the answers to labelled questions, or the search on a BEIR folder
    Eval(Eval),
    /// List, switch, export and import adapters
    Adapters {
        #[command(subcommand)]
        action: Option<AdapterAction>,
    },
    /// Run the daemon: the web page, the HTTP API and MCP; it follows folders and improves by itself
    Serve {
        /// An address and a port; any but loopback needs a key [default: 127.0.0.1:8484]
        #[arg(long, value_name = "ADDR")]
        listen: Option<String>,
    },
    /// Do a coordinator's jobs, which come through the NATS server in `cluster.url`
    Worker {
        /// Some of generator, trainer, writer and embedder [default: all]
        #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = |name: &str| WorkerRole::try_from(name.to_owned()))]
        roles: Vec<WorkerRole>,
    },
    /// Offer the documents to an MCP client, over standard input and output
    Mcp,
    #[command(flatten)]
    Administer(Administer),
    /// Fill an empty data folder from a backup
    Restore {
        file: PathBuf,
        /// Move the library that is there into a folder beside it
        #[arg(long)]
        replace: bool,
    },
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    Manual { folder: PathBuf },
    /// Show the actors and the training run
    Status,
    /// Print every setting, as a TOML file that --config reads
    Settings,
    /// Check the library, the models, OCR, the disks and the arithmetic, and recommend a profile
    Doctor {
        /// Check the GPU against the CPU
        #[arg(long)]
        gpu: bool,
    },
    /// Measure speed and memory
    #[command(subcommand)]
    Bench(Benchmark),
}

#[derive(Args)]
pub struct Manner {
    /// short for a phrase, full for sentences, or auto to choose by the question
    #[arg(long, default_value = "auto")]
    pub style: Style,
    /// Answer with this adapter, or with none [default: the live one]
    #[arg(long, value_name = "ID|base")]
    pub adapter: Option<String>,
    /// Ask about this image file; repeat it for several
    #[arg(long = "image", value_name = "FILE")]
    pub images: Vec<PathBuf>,
    #[command(flatten)]
    pub within: Within,
}

#[derive(Args)]
pub struct Within {
    /// Look only in this file or folder; a summary or a list goes through it section by section
    #[arg(long, value_name = "PATH")]
    pub source: Option<PathBuf>,
    /// Look only in this collection
    #[arg(long, value_name = "NAME")]
    pub collection: Option<String>,
}

impl Within {
    pub fn is_whole_library(&self) -> bool {
        self.source.is_none() && self.collection.is_none()
    }
}

#[derive(Args)]
pub struct Eval {
    /// JSON Lines, JSON or CSV; or a folder with corpus.jsonl, queries.jsonl and qrels/test.tsv
    #[arg(value_name = "FILE|DIR")]
    pub file: PathBuf,
    /// Score this adapter, or none [default: the live one]
    #[arg(long, value_name = "ID|base")]
    pub adapter: Option<String>,
    /// Score the reader that teaches `improve`, in place of the model
    #[arg(long, conflicts_with = "adapter")]
    pub reader: bool,
    /// Take only the first N questions
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
    /// short or full for every question; with auto, a row's own style counts
    #[arg(long, default_value = "auto")]
    pub style: Style,
    /// Add ROUGE, BERTScore, relaxed accuracy, support, the entailment of summaries, and counts of tokens
    #[arg(long, conflicts_with = "reader")]
    pub all_metrics: bool,
    /// Write each reply to this file, as a line of JSON
    #[arg(long, value_name = "OUT")]
    pub predictions: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum AdapterAction {
    /// Show every adapter, its parent and the gate's verdict
    List,
    /// Make an adapter live without the gate
    Use {
        #[arg(value_name = "ID|starter|base")]
        id: String,
    },
    /// Put an adapter to the gate against the live one, and switch to it if it is measurably better
    Judge {
        #[arg(value_name = "ID|starter")]
        id: String,
        /// The longest that it may take, like 20m or 2h
        #[arg(long, default_value = "30m", value_name = "TIME", value_parser = parse_budget)]
        budget: Duration,
    },
    /// Go back to what was live before the last change
    Rollback,
    /// Write an adapter as a .gguf file, a .safetensors file or a PEFT folder
    #[command(allow_missing_positional = true)]
    Export {
        /// [default: the live one]
        id: Option<String>,
        path: PathBuf,
        /// Write a folder for `ollama create`: the model with the adapter merged in, and a Modelfile
        #[arg(long)]
        merged: bool,
    },
    /// Read a PEFT folder or an exported .safetensors file; `use` then makes it live
    Import { path: PathBuf },
}

#[derive(Subcommand)]
pub enum Benchmark {
    /// Time training steps on fixed shapes
    Train {
        /// sft, dpo, rl, or sample for answers with no step
        #[arg(long, default_value = "sft", value_parser = workload)]
        workload: Workload,
        /// Steps to time, after one to warm up
        #[arg(long, default_value = "4", value_name = "N")]
        steps: NonZeroUsize,
        /// Each prompt's length; its answers have 16 tokens
        #[arg(long, default_value_t = 496, value_name = "N")]
        prompt_tokens: usize,
    },
    /// Time the generator's answers
    Serve {
        /// Answers to time, after one to warm up
        #[arg(long, default_value = "8", value_name = "N")]
        requests: NonZeroUsize,
        /// Answers to ask for at once
        #[arg(long, default_value = "1", value_name = "N")]
        clients: NonZeroUsize,
        /// Each prompt's length
        #[arg(long, default_value_t = 496, value_name = "N")]
        prompt_tokens: usize,
        /// Each answer's longest length
        #[arg(long, default_value = "64", value_name = "N")]
        answer_tokens: NonZeroUsize,
        /// Train meanwhile: sft, dpo or rl
        #[arg(long, value_name = "WORKLOAD", value_parser = workload)]
        while_training: Option<Workload>,
    },
    /// Time search, embedding and reranking on the library, and compare with exact search
    Search {
        /// Search for this file's questions [default: the openings of passages]
        #[arg(long, value_name = "FILE")]
        questions: Option<PathBuf>,
        /// The most searches to time
        #[arg(long, default_value = "100", value_name = "N")]
        queries: NonZeroUsize,
        /// Search a library of this size, made from the library's sentences and vectors; it takes 3 kB a chunk
        #[arg(long, value_name = "N")]
        chunks: Option<NonZeroUsize>,
        /// Make it in this folder, and leave it there [default: a temporary one]
        #[arg(long, value_name = "DIR", requires = "chunks")]
        keep: Option<PathBuf>,
    },
}

impl Arguments {
    /// Exits on wrong usage.
    pub fn read() -> Self {
        use clap::{CommandFactory, FromArgMatches};

        // clap keeps only the last level's values of a global option, so each level gets a `--set` of its own.
        fn spread(command: clap::Command, set: &clap::Arg) -> clap::Command {
            command.mut_subcommands(|inner| spread(inner.arg(set.clone()), set))
        }
        let command = Self::command();
        let set = command.get_arguments().find(|argument| argument.get_id() == "set").cloned().unwrap_or_default();
        let matches = help::grouped(spread(command, &set)).try_get_matches().unwrap_or_else(|error| refuse(&error));
        let mut arguments = Self::from_arg_matches(&matches).unwrap_or_else(|error| refuse(&error));
        let mut level = &matches;
        while let Some((_, inner)) = level.subcommand() {
            if let Some(values) = inner.get_many::<(String, String)>("set") {
                arguments.options.set.extend(values.cloned());
            }
            level = inner;
        }
        arguments
    }
}

/// A line that could not be parsed may still have asked for JSON.
fn refuse(error: &clap::Error) -> ! {
    if std::env::args_os().len() == 1 {
        let _ = super::output::print(help::START);
        std::process::exit(0);
    }
    if error.use_stderr() && std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json") {
        let message = error.to_string();
        let message = message.trim_start_matches("error: ").trim_end();
        let _ = super::output::print(&format!("{}\n", serde_json::json!({ "error": message })));
    }
    error.exit()
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE, like sft.epochs=3")?;
    Ok((key.into(), value.into()))
}

fn workload(name: &str) -> Result<Workload, &'static str> {
    serde_json::from_value(name.to_lowercase().into()).map_err(|_| "use sft, dpo, rl or sample")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_help_lists_every_command_once() {
        let help = help::grouped(Arguments::command()).render_help().to_string();
        for command in Arguments::command().get_subcommands() {
            assert_eq!(help.matches(&format!("\n  {:12} ", command.get_name())).count(), 1, "{}", command.get_name());
        }
    }
}
