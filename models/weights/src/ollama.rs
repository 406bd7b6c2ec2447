//! A folder for `ollama create`: the model with an adapter in its weights, and a Modelfile.

use std::path::Path;

use anyhow::{Context, Result};
use ragwell_core::Turn;

use crate::adapter::Adapter;
use crate::base::ModelFolder;
use crate::files;
use crate::gguf::{self, OnTensor, Quantization};
use crate::tokenizer::ChatTokenizer;

/// Stands for each message's text.
const MARK: &str = "\u{e000}";

pub fn write(
    model: &ModelFolder,
    adapter: &Adapter,
    quantization: Quantization,
    context_tokens: usize,
    folder: &Path,
    progress: OnTensor,
) -> Result<()> {
    let template = template(&ChatTokenizer::load(&model.path)?)?;
    gguf::convert_merged(model, Some(adapter), quantization, &folder.join("model.gguf"), progress)?;
    let parameters = ["temperature 0", "repeat_penalty 1", &format!("num_ctx {context_tokens}")]
        .map(|one| format!("PARAMETER {one}\n"));
    let text = format!("FROM ./model.gguf\nTEMPLATE \"\"\"{template}\"\"\"\n{}", parameters.concat());
    files::write_bytes(&folder.join("Modelfile"), text.as_bytes())
}

/// What the model's own template writes before, between and after the messages, as actions of a Go template.
fn frame<const PIECES: usize>(tokenizer: &ChatTokenizer, roles: &[&str]) -> Result<[String; PIECES]> {
    let text = tokenizer.render(&Vec::from_iter(roles.iter().map(|role| Turn::new(role, MARK))))?;
    // A JSON string is a Go literal too, so nothing in it ends the template.
    let pieces = Vec::from_iter(text.split(MARK).map(|piece| format!("{{{{ {} }}}}", serde_json::Value::from(piece))));
    pieces
        .try_into()
        .ok()
        .context("the model's chat template cannot be put in Ollama's terms; export it without --merged")
}

/// Ollama does not run Jinja, and its nearest built-in template would lose a default system prompt.
fn template(tokenizer: &ChatTokenizer) -> Result<String> {
    let [open, to_assistant, to_user, generate] = frame(tokenizer, &["user", "assistant", "user"])?;
    let [to_system, from_system, _] = frame(tokenizer, &["system", "user"])?;
    let pieces = [
        "{{ if .System }}",
        &to_system,
        "{{ .System }}",
        &from_system,
        "{{ else }}",
        &open,
        "{{ end }}",
        r#"{{ range $i, $_ := .Messages }}{{ if eq .Role "user" }}{{ .Content }}{{ if eq (len (slice $.Messages $i)) 1 }}"#,
        &generate,
        "{{ else }}",
        &to_assistant,
        r#"{{ end }}{{ else if eq .Role "assistant" }}{{ .Content }}"#,
        &to_user,
        "{{ end }}{{ end }}",
    ];
    Ok(pieces.concat())
}
