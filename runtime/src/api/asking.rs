//! Questions to the documents.

use std::path::PathBuf;

use ragwell_answering::{Answer, Asker, Request};
use ragwell_core::generation::Decoding;
use ragwell_core::images::Image;
use ragwell_core::{Scope, Style, Turn};
use ragwell_documents::Picture;
use ragwell_team::clerk::{Suggest, Suggestion};
use ragwell_team::registry::Resolve;

use super::error::Result;
use super::handle::Ragwell;
use super::images::ImageUrl;

/// A question for [`Ragwell::ask`].
#[derive(Clone, Debug)]
pub struct Question {
    asked: ragwell_core::Question,
    adapter: Option<String>,
    scope: Scope,
    decoding: Decoding,
    conversation: Option<String>,
}

impl Question {
    /// Asks the live adapter, about the whole library, in the style that the wording suggests.
    pub fn new(text: impl Into<String>) -> Self {
        let asked = ragwell_core::Question { question: text.into(), ..Default::default() };
        Self { asked, adapter: None, scope: Scope::default(), decoding: Decoding::default(), conversation: None }
    }

    /// Sets the form of the answer.
    pub fn style(mut self, style: Style) -> Self {
        self.asked.style = style;
        self
    }

    /// Asks about this image file's contents. The library may then be empty.
    pub fn image(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.asked.images.push(Image::Sent(Picture(bytes.into()).to_data_url()));
        self
    }

    /// Asks about images that are given as data URLs.
    pub fn image_urls(mut self, urls: impl IntoIterator<Item = ImageUrl>) -> Self {
        self.asked.images.extend(urls.into_iter().map(ImageUrl::into_image));
        self
    }

    /// Asks this adapter, or `base` for the model without one.
    pub fn adapter(self, id: impl Into<String>) -> Self {
        Self { adapter: Some(id.into()), ..self }
    }

    /// Looks only in this file or folder.
    pub fn source(mut self, path: impl Into<PathBuf>) -> Self {
        self.scope.source = Some(path.into());
        self
    }

    /// Looks only in these files and folders, which are given by their whole paths.
    pub fn sources(self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { scope: self.scope.choosing(paths), ..self }
    }

    /// Keeps the answer in the conversation with this id, which the caller makes up. The model still sees only the turns
    /// that are given with [`after`](Self::after).
    pub fn conversation(self, id: impl Into<String>) -> Self {
        Self { conversation: Some(id.into()), ..self }
    }

    /// Looks only in this collection.
    pub fn collection(mut self, name: impl Into<String>) -> Self {
        self.scope.collection = Some(name.into());
        self
    }

    /// Adds an earlier exchange of the conversation, oldest first.
    pub fn after(self, question: impl Into<String>, answer: impl Into<String>) -> Self {
        self.after_turns([Turn::new("user", question), Turn::new("assistant", answer)])
    }

    /// Adds earlier messages of the conversation, oldest first. A role is written into the prompt as it is, so it should
    /// be `system`, `user` or `assistant`.
    pub fn after_turns(mut self, turns: impl IntoIterator<Item = Turn>) -> Self {
        self.asked.history.extend(turns);
        self
    }

    /// Sets how the answer is written. `max_tokens` can only shorten the style's own limit.
    pub fn decoding(self, decoding: Decoding) -> Self {
        Self { decoding, ..self }
    }
}

impl Ragwell {
    /// Answers from the documents with quotes, or says that they do not hold the answer.
    pub fn ask(&self, question: &Question) -> Result<Answer> {
        let request = Request {
            question: question.asked.clone(),
            adapter_set: self.send(&self.actors().registry, Resolve(question.adapter.clone()))?,
            scope: self.scope(&question.scope),
            asker: if question.adapter.is_some() { Asker::PersonComparing } else { Asker::Person },
            is_checked: true,
            name: self.key_name(),
            conversation: question.conversation.clone(),
            decoding: question.decoding.clone(),
        };
        self.send(&self.actors().answerer, request)
    }

    /// A few questions that the library, or one collection, can answer. They are drawn anew each time.
    pub fn suggestions(&self, collection: Option<&str>) -> Result<Vec<Suggestion>> {
        let asked = Scope { collection: collection.map(Into::into), ..Scope::default() };
        self.send(&self.actors().clerk, Suggest(self.scope(&asked)))
    }
}
