//! Renders a model's own chat template, and keeps users' text from becoming control tokens.

use anyhow::{Context, Result, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use ragwell_task::Turn;
use ragwell_task::images::{IMAGE_ROW, Sight};
use serde::Serialize;
use serde_json::json;

/// A Unicode noncharacter. Text is tokenized in separate pieces on either side of it, so one placed inside a
/// control token's spelling leaves the spelling whole and the token unformed.
const SEAM: char = '\u{FDD0}';

pub struct ChatTemplate {
    environment: Environment<'static>,
    /// The spellings of the control tokens.
    controls: Vec<String>,
}

impl ChatTemplate {
    pub fn new(source: &str, start_token: &str, end_token: &str, controls: Vec<String>) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| -> Result<String, Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_global("bos_token", start_token.to_string());
        environment.add_global("eos_token", end_token.to_string());
        environment.add_template_owned("chat", source.to_string()).context("its chat template cannot be read")?;
        Ok(Self { environment, controls })
    }

    /// `tokenize` must recognise control tokens and add none: the template writes the start token, if any.
    pub fn encode_chat(
        &self,
        turns: &[Turn],
        images: &[Sight],
        tokenize: impl Fn(&str) -> Result<Vec<u32>>,
    ) -> Result<Vec<u32>> {
        let message = |turn: &Turn| json!({ "role": turn.role, "content": self.disarm(&turn.content) });
        let mut messages = Vec::from_iter(turns.iter().map(message));
        let Some((Sight { token, .. }, last)) = images.first().zip(messages.last_mut()) else {
            return in_pieces(&self.render(&messages)?, tokenize);
        };
        let text = json!({ "type": "text", "text": last["content"] });
        last["content"] = images.iter().map(|_| json!({ "type": "image" })).chain([text]).collect();
        let (rendered, placeholder) = (self.render(&messages)?, tokenize(token)?);
        ensure!(
            rendered.matches(token).count() == images.len() && placeholder.len() == 1,
            "the model's chat template has no place for images; use a vision-language model"
        );
        let markups = images.iter().map(|image| image.markup.as_str()).chain([""]);
        let text: String = rendered.split(token).zip(markups).flat_map(<[&str; 2]>::from).collect();
        Ok(in_pieces(&text, tokenize)?
            .into_iter()
            .map(|id| if id == placeholder[0] { IMAGE_ROW } else { id })
            .collect())
    }

    /// Whether a reply begins with a space, as after SmolVLM's "Assistant:".
    pub(crate) fn spaces_replies(&self) -> bool {
        let turns = [Turn::new("user", "?"), Turn::new("assistant", "!")];
        let rendered = self.render(&turns[..1]).ok().zip(self.render(&turns).ok());
        rendered.is_some_and(|(asked, answered)| answered.starts_with(&(asked + " !")))
    }

    /// The messages go in as they are.
    pub(crate) fn render(&self, messages: &[impl Serialize]) -> Result<String> {
        // Qwen3 would otherwise spend an answer's tokens on reasoning aloud.
        let variables = json!({ "messages": messages, "add_generation_prompt": true, "enable_thinking": false });
        let text = self.environment.get_template("chat")?.render(Serde(&variables));
        text.context("the model's chat template refused the conversation")
    }

    pub fn encode_text(&self, text: &str, tokenize: impl Fn(&str) -> Result<Vec<u32>>) -> Result<Vec<u32>> {
        in_pieces(&self.disarm(text), tokenize)
    }

    fn disarm(&self, text: &str) -> String {
        let mut text = ragwell_task::text::canonical(text);
        for control in &self.controls {
            if let Some((second, _)) = control.char_indices().nth(1).filter(|_| text.contains(control)) {
                text = text.replace(control, &format!("{}{SEAM}{}", &control[..second], &control[second..]));
            }
        }
        text
    }
}

fn in_pieces(text: &str, tokenize: impl Fn(&str) -> Result<Vec<u32>>) -> Result<Vec<u32>> {
    Ok(text.split(SEAM).map(tokenize).collect::<Result<Vec<_>>>()?.concat())
}
