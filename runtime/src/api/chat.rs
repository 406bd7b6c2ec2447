//! Conversations with the model alone.

use ragwell_core::generation::{Decoding, Generation};
use ragwell_core::{AdapterSet, Turn};
use ragwell_team::registry::Resolve;

use super::error::Result;
use super::handle::Ragwell;
use super::images::ImageUrl;

/// A conversation for [`Ragwell::chat`].
#[derive(Clone, Debug)]
pub struct Chat {
    turns: Vec<Turn>,
    images: Vec<ImageUrl>,
    adapter: AdapterChoice,
    decoding: Decoding,
    is_brief: bool,
}

#[derive(Clone, Debug)]
enum AdapterChoice {
    Live,
    Named(String),
    Without,
}

impl Chat {
    /// Goes to the live adapter. A role is written into the prompt as it is, so it should be `system`, `user` or
    /// `assistant`.
    pub fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        Self {
            turns: turns.into_iter().collect(),
            images: Vec::new(),
            adapter: AdapterChoice::Live,
            decoding: Decoding::default(),
            is_brief: false,
        }
    }

    /// Shows the model these images.
    pub fn image_urls(mut self, urls: impl IntoIterator<Item = ImageUrl>) -> Self {
        self.images.extend(urls);
        self
    }

    /// Goes to this adapter, or to the text model without one for `base`.
    pub fn adapter(self, id: impl Into<String>) -> Self {
        Self { adapter: AdapterChoice::Named(id.into()), ..self }
    }

    /// Goes to the text model, or to the vision model if there are images, without an adapter.
    pub fn without_adapter(self) -> Self {
        Self { adapter: AdapterChoice::Without, ..self }
    }

    /// Sets how the reply is written.
    pub fn decoding(self, decoding: Decoding) -> Self {
        Self { decoding, ..self }
    }

    /// Keeps the reply within `answer.full_tokens`. A small model may otherwise go on to the end of its context.
    pub fn brief(self) -> Self {
        Self { is_brief: true, ..self }
    }
}

impl Ragwell {
    /// Writes the model's next turn. Nothing is retrieved, checked or recorded.
    pub fn chat(&self, chat: Chat) -> Result<Generation> {
        let Chat { turns, images, adapter, mut decoding, is_brief } = chat;
        let registry = &self.actors().registry;
        let adapter_set = match adapter {
            AdapterChoice::Live => self.send(registry, Resolve(None))?,
            AdapterChoice::Named(id) => self.send(registry, Resolve(Some(id)))?,
            AdapterChoice::Without => AdapterSet::default(),
        };
        if is_brief {
            let longest = self.client.settings().answer.full_tokens;
            decoding.max_tokens = Some(decoding.max_tokens.unwrap_or(longest).min(longest));
        }
        let images = images.into_iter().map(ImageUrl::into_image).collect();
        let request = ragwell_answering::chat::Chat { turns, images, adapter_set, name: self.key_name(), decoding };
        self.send(&self.actors().answerer, request)
    }
}
