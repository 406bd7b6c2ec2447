//! The first words that the program says, and its list of commands.

use clap::Command;

/// What `ragwell` alone prints.
pub const START: &str = "\
ragwell answers questions from your documents, and quotes its sources.

  ragwell add ~/handbook                       Read a folder of documents
  ragwell ask \"When is the boiler serviced?\"   Ask about them
  ragwell serve                                Do both in a browser, at http://127.0.0.1:8484

`ragwell --help` lists every command.
";

pub const EXAMPLES: &str = "\
Examples:
  ragwell add ~/handbook
  ragwell ask \"When is the boiler serviced?\"
  ragwell improve --budget 30m
  ragwell serve

Environment:
  RAGWELL_CACHE_DIR  Where models are kept [default: ~/.cache/ragwell]
  RAGWELL_LOG        How much to log: error, warn, info or debug
  HF_TOKEN, HF_ENDPOINT, HF_HUB_OFFLINE  As for the hub's own clients";

const GROUPS: [(&str, &[&str]); 6] = [
    ("Documents", &["add", "docs", "remove", "collections", "reindex"]),
    ("Questions", &["ask", "chat", "search"]),
    ("Learning", &["improve", "feedback", "corrections", "pins", "data", "train", "adapters"]),
    ("Serving", &["serve", "keys", "mcp", "worker"]),
    ("Measuring", &["eval", "check", "report", "bench"]),
    ("Upkeep", &["doctor", "status", "settings", "fetch", "backup", "restore", "completions", "manual"]),
];

/// clap has headings for options, but none for commands.
pub fn grouped(program: Command) -> Command {
    let style = *program.get_styles().get_header();
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        template += &format!("\n{style}{heading}:{style:#}\n");
        for command in names.iter().filter_map(|name| program.find_subcommand(name)) {
            template += &format!("  {:12} {}\n", command.get_name(), command.get_about().cloned().unwrap_or_default());
        }
    }
    template += &format!("\n{style}Options for every command:{style:#}\n{{options}}{{after-help}}");
    program.help_template(template)
}
