//! A whole chat completion, and the parts that a streamed one shares with it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{Citation, Usage};

/// What the library made of a request.
pub struct Completed {
    pub text: String,
    /// What follows the text in `content`. Only `ragwell-sources` has any.
    pub ending: String,
    pub truncated: bool,
    pub usage: Usage,
    pub provenance: Provenance,
}

impl Completed {
    pub fn content(&self) -> String {
        format!("{}{}", self.text, self.ending)
    }

    pub fn finish_reason(&self) -> FinishReason {
        if self.truncated { FinishReason::Length } else { FinishReason::Stop }
    }
}

/// A reply that is not streamed. The optional fields come with `ragwell` and `ragwell-sources`.
#[derive(Serialize, JsonSchema)]
pub struct ChatCompletion {
    /// The fields that name the completion.
    #[serde(flatten)]
    header: CompletionHeader,
    /// Always one choice.
    choices: Vec<ChatChoice>,
    /// The tokens that the reply took.
    usage: ChatUsage,
    /// ragwell's own fields.
    #[serde(flatten)]
    provenance: Provenance,
}

impl ChatCompletion {
    pub fn new(header: CompletionHeader, completed: Completed) -> Self {
        let finish_reason = completed.finish_reason();
        let message = AssistantMessage { role: "assistant", content: completed.content(), refusal: () };
        Self {
            header,
            choices: vec![ChatChoice { index: 0, message, finish_reason, logprobs: () }],
            usage: ChatUsage::of(completed.usage),
            provenance: completed.provenance,
        }
    }
}

/// The fields that name a completion, which each of its chunks repeats.
#[derive(Clone, Serialize, JsonSchema)]
pub struct CompletionHeader {
    /// The completion's id.
    id: String,
    /// `chat.completion`, or `chat.completion.chunk` in a stream.
    #[schemars(extend("enum" = ["chat.completion", "chat.completion.chunk"]))]
    object: &'static str,
    /// When the request arrived, in Unix seconds.
    created: i64,
    /// The model that was asked for.
    model: String,
}

impl CompletionHeader {
    pub fn new(model: String, is_streamed: bool) -> Self {
        Self {
            id: format!("chatcmpl-{:032x}", rand::random::<u128>()),
            object: if is_streamed { "chat.completion.chunk" } else { "chat.completion" },
            created: jiff::Timestamp::now().as_second(),
            model,
        }
    }
}

/// The one reply of a completion.
#[derive(Serialize, JsonSchema)]
struct ChatChoice {
    /// Always 0.
    index: usize,
    /// The reply.
    message: AssistantMessage,
    /// Why the reply ended.
    finish_reason: FinishReason,
    /// Always null.
    logprobs: (),
}

/// What the model said.
#[derive(Serialize, JsonSchema)]
struct AssistantMessage {
    /// Always `assistant`.
    #[schemars(extend("const" = "assistant"))]
    role: &'static str,
    /// The reply's text.
    content: String,
    /// Always null. An answer that the documents do not hold has `refused` instead.
    refusal: (),
}

/// Why a reply ended.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FinishReason {
    /// The model ended it, or reached a stop text.
    Stop,
    /// It reached the token limit.
    Length,
}

/// The tokens that a reply took.
#[derive(Serialize, JsonSchema)]
pub struct ChatUsage {
    /// The tokens that the model was given.
    prompt_tokens: usize,
    /// The tokens that the model wrote.
    completion_tokens: usize,
    /// The sum of the two.
    total_tokens: usize,
    /// More about the prompt's tokens.
    prompt_tokens_details: PromptTokensDetails,
}

/// More about a prompt's tokens.
#[derive(Serialize, JsonSchema)]
struct PromptTokensDetails {
    /// The tokens that an earlier prompt had computed.
    cached_tokens: usize,
}

impl ChatUsage {
    pub fn of(usage: Usage) -> Self {
        Self {
            prompt_tokens: usage.prompt_tokens,
            completion_tokens: usage.generated_tokens,
            total_tokens: usage.prompt_tokens + usage.generated_tokens,
            prompt_tokens_details: PromptTokensDetails { cached_tokens: usage.cached_tokens },
        }
    }
}

/// Where a reply came from. These fields are ragwell's own.
#[derive(Serialize, JsonSchema)]
pub struct Provenance {
    /// The adapter that answered; null is the base model.
    pub adapter: Option<String>,
    /// The fields that come only with `ragwell` and `ragwell-sources`.
    #[serde(flatten)]
    pub grounding: Option<Grounding>,
}

/// How a reply rests on the documents.
#[derive(Default, Serialize, JsonSchema)]
pub struct Grounding {
    /// The sentences of the documents that the reply matches.
    pub citations: Vec<Citation>,
    /// With a refusal, up to three passages that came closest to the question, best first. They are not an answer.
    pub closest: Vec<Citation>,
    /// The id for feedback; null for a client's own prompt, such as for a title.
    pub answer_id: Option<String>,
    /// Whether the reply says that the documents do not hold the answer.
    pub refused: bool,
    /// Whether the reply is a passage of the documents, word for word.
    pub quoted: bool,
    /// The question as it was understood, if its spelling was mended.
    pub read_as: Option<String>,
    /// The confidence that the passages bear the reply out and that it answers the question, from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub support: f64,
    /// The sentences that are left out of the reply, because the passages do not support them.
    pub withheld: usize,
    /// Passages that did not fit into the prompt.
    pub passages_left_out: usize,
    /// Earlier messages that did not fit into the prompt.
    pub turns_left_out: usize,
}
