//! Indexes a folder and answers one question from it:
//! `cargo run --release --example ask -- tests/sample/docs "When does bay 4 close?"`

use ragwell::{Config, Question, Ragwell};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [folder, question] = <[String; 2]>::try_from(std::env::args().skip(1).collect::<Vec<_>>())
        .map_err(|_| "give a folder and a question")?;

    let data_dir = tempfile::tempdir()?;
    let ragwell = Ragwell::open(data_dir.path(), &Config::load("tiny")?)?;
    for problem in ragwell.add([folder])?.failed {
        eprintln!("{}: {}", problem.path, problem.reason);
    }

    let reply = ragwell.ask(&Question::new(question))?;
    println!("{}", reply.answer);
    for citation in reply.citations {
        println!("  {}: \"{}\"", citation.source, citation.quote);
    }
    Ok(())
}
