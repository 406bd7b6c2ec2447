//! Renders a model's own chat template, and keeps users' text from becoming control tokens.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use minijinja::{Environment, Value};
use ragwell_core::Turn;
use ragwell_core::images::{IMAGE_ROW, PromptImage};

use crate::{jinja, thinking};

const TEMPLATE: &str = "chat";

/// A Unicode noncharacter. Text is tokenized in separate pieces on either side of it, so one placed inside a
/// control token's spelling leaves the spelling whole and the token unformed.
pub(crate) const SEAM: char = '\u{FDD0}';

pub struct ChatTemplate {
    environment: Environment<'static>,
    /// The spellings of the control tokens, and of other added tokens such as `<think>`.
    controls: Vec<String>,
    /// Some vision models' templates drop a message that is a plain string.
    needs_parts: bool,
}

impl ChatTemplate {
    /// `special_tokens` are the template's variables, such as `bos_token`. `controls` are the spellings that the
    /// tokenizer looks for before it splits a text.
    pub fn new(source: &str, special_tokens: &BTreeMap<String, String>, mut controls: Vec<String>) -> Result<Self> {
        let mut environment = jinja::environment(TEMPLATE, source).context("its chat template cannot be read")?;
        for (name, spelling) in special_tokens {
            environment.add_global(name.clone(), spelling.clone());
        }
        // Some vocabularies add runs of whitespace, which are ordinary text.
        controls.retain(|control| !control.trim().is_empty() && !control.contains(SEAM));
        controls.sort();
        let mut template = Self { environment, controls, needs_parts: false };
        template.needs_parts = template.render(&[Turn::new("user", SEAM)]).is_ok_and(|text| !text.contains(SEAM));
        if let Some(generation_prompt) = template.generation_prompt() {
            thinking::check_closed(&generation_prompt)?;
        }
        Ok(template)
    }

    /// `tokenize` must recognise control tokens and add none: the template writes the start token, if any.
    pub fn encode_chat(
        &self,
        turns: &[Turn],
        images: &[PromptImage],
        tokenize: impl Fn(&str) -> Result<Vec<u32>>,
    ) -> Result<Vec<u32>> {
        let disarmed = |turn: &Turn| Turn::new(&self.disarm(&turn.role), self.disarm(&turn.content));
        let turns = Vec::from_iter(turns.iter().map(disarmed));
        let rendered = self.render_showing(&turns, images.len())?;
        let Some(PromptImage { token, .. }) = images.first() else { return in_pieces(&rendered, tokenize) };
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
        Ok(thinking::close(self.apply(turns, images, true)?))
    }

    /// What is written after a conversation to begin the reply.
    fn generation_prompt(&self) -> Option<String> {
        let turns = [Turn::new("user", "?")];
        let conversation = self.apply(&turns, 0, false).ok()?;
        let prompt = self.render(&turns).ok()?;
        prompt.strip_prefix(conversation.as_str()).map(String::from)
    }

    /// What Transformers' `apply_chat_template` returns. The images open the last turn.
    fn apply(&self, turns: &[Turn], images: usize, add_generation_prompt: bool) -> Result<String> {
        let mut messages = Vec::new();
        for (index, turn) in turns.iter().enumerate() {
            messages.push(self.message(turn, if index + 1 == turns.len() { images } else { 0 }));
        }
        let variables = Value::from_pairs([
            ("messages", Value::from_iter(messages)),
            ("tools", Value::from(())),
            ("documents", Value::from(())),
            ("add_generation_prompt", Value::from(add_generation_prompt)),
            // Qwen3 would otherwise spend an answer's tokens on reasoning aloud.
            ("enable_thinking", Value::from(false)),
        ]);
        let text = self.environment.get_template(TEMPLATE)?.render(variables);
        text.context(ragwell_core::Invalid("the model's chat template refused the conversation".into()))
    }

    fn message(&self, turn: &Turn, images: usize) -> Value {
        let content = if self.needs_parts || images > 0 {
            let mut parts = vec![Value::from_pairs([("type", "image")]); images];
            parts.push(Value::from_pairs([("type", "text"), ("text", turn.content.as_str())]));
            Value::from_iter(parts)
        } else {
            Value::from(turn.content.as_str())
        };
        Value::from_pairs([("role", Value::from(turn.role.as_str())), ("content", content)])
    }

    pub fn encode_text(&self, text: &str, tokenize: impl Fn(&str) -> Result<Vec<u32>>) -> Result<Vec<u32>> {
        in_pieces(&self.disarm(text), tokenize)
    }

    fn disarm(&self, text: &str) -> String {
        let mut text = ragwell_core::text::canonical(text);
        for control in &self.controls {
            // A token of one character is the only spelling that the character has.
            let Some((second, _)) = control.char_indices().nth(1) else { continue };
            // One pass would leave a spelling that overlaps the one before it.
            while text.contains(control) {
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

    fn template(source: &str) -> Result<ChatTemplate> {
        ChatTemplate::new(source, &BTreeMap::new(), Vec::new())
    }

    fn with_generation_prompt(text: &str) -> Result<ChatTemplate> {
        template(&["{{ messages[0].content }}|{% if add_generation_prompt %}{{ '", text, "' }}{% endif %}"].concat())
    }

    #[test]
    fn a_block_for_thinking_is_closed_once_and_only_if_the_template_opens_it() {
        for (written, expected) in [
            ("A:<think>\n", "A:<think>\n\n</think>\n\n"),
            ("A:<think>", "A:<think></think>"),
            ("A:[THINK]", "A:[THINK][/THINK]"),
            ("A:<think></think>", "A:<think></think>"),
            ("A:", "A:"),
        ] {
            let prompt = with_generation_prompt(written).unwrap().render(&[Turn::new("user", "<think>")]).unwrap();
            assert_eq!(prompt, format!("<think>|{expected}"));
        }
    }

    #[test]
    fn a_template_that_begins_the_thought_itself_is_refused() {
        let error = with_generation_prompt("A:<think>Well,").err().unwrap();
        assert!(error.to_string().contains("`<think>`"), "{error}");
    }

    #[test]
    fn a_template_s_own_exception_is_reported() {
        let error = template("{{ raise_exception('Roles must alternate') }}").unwrap().render(&[]).unwrap_err();
        assert!(format!("{error:#}").contains("Roles must alternate"), "{error:#}");
    }

    #[test]
    fn a_template_that_takes_only_parts_gets_them() {
        let source = "{% for m in messages %}{% for part in m.content %}{{ part.text }}{% endfor %};{% endfor %}";
        let template = template(source).unwrap();
        assert_eq!(template.render(&[Turn::new("user", "Who?"), Turn::new("assistant", "Ana")]).unwrap(), "Who?;Ana;");
    }
}
