//! Renders a model's own chat template, and keeps users' text from becoming control tokens.

use anyhow::{Context, Result, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind};
use ragwell_task::Turn;
use ragwell_task::images::{IMAGE_ROW, Sight};
use serde_json::json;

/// A Unicode noncharacter. Text is tokenized in separate pieces on either side of it, so one placed inside a
/// control token's spelling leaves the spelling whole and the token unformed.
const SEAM: char = '\u{FDD0}';

pub struct ChatTemplate {
    environment: Environment<'static>,
    /// The spellings of the control tokens.
    controls: Vec<String>,
    /// Some vision models' templates drop a message that is a plain string.
    needs_parts: bool,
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
        let plain = Self { environment, controls, needs_parts: false };
        let needs_parts = plain.render(&[Turn::new("user", SEAM)]).is_ok_and(|text| !text.contains(SEAM));
        Ok(Self { needs_parts, ..plain })
    }

    /// `tokenize` must recognise control tokens and add none: the template writes the start token, if any.
    pub fn encode_chat(
        &self,
        turns: &[Turn],
        images: &[Sight],
        tokenize: impl Fn(&str) -> Result<Vec<u32>>,
    ) -> Result<Vec<u32>> {
        let turns = Vec::from_iter(turns.iter().map(|turn| Turn::new(&turn.role, self.disarm(&turn.content))));
        let rendered = self.render_showing(&turns, images.len())?;
        let Some(Sight { token, .. }) = images.first() else { return in_pieces(&rendered, tokenize) };
        let placeholder = tokenize(token)?;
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
    pub(crate) fn render(&self, turns: &[Turn]) -> Result<String> {
        self.render_showing(turns, 0)
    }

    fn render_showing(&self, turns: &[Turn], images: usize) -> Result<String> {
        let message = |(number, Turn { role, content }): (usize, &Turn)| {
            let mut parts = vec![json!({ "type": "image" }); if number == turns.len() { images } else { 0 }];
            parts.push(json!({ "type": "text", "text": content }));
            json!({ "role": role, "content": if self.needs_parts || parts.len() > 1 { json!(parts) } else { json!(content) } })
        };
        let messages = Vec::from_iter((1..).zip(turns).map(message));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_that_takes_only_parts_gets_them() {
        let source = "{% for m in messages %}{% for part in m.content %}{{ part.text }}{% endfor %};{% endfor %}";
        let template = ChatTemplate::new(source, "", "", Vec::new()).unwrap();
        assert_eq!(template.render(&[Turn::new("user", "Who?"), Turn::new("assistant", "Ana")]).unwrap(), "Who?;Ana;");
    }
}
