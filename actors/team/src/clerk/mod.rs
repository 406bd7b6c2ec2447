//! The Clerk keeps the daemon's records: keys, collections, history and past runs. Nothing that it does takes long.

mod actor;
mod collections;
mod conversations;
mod documents;
mod figures;
mod history;
mod keys;
mod overview;
mod proposals;
mod runs;
mod suggestions;

pub use actor::{Clerk, ClerkParts, Inspect};
pub use collections::{Collection, Collections, Folders};
pub use conversations::{Conversation, DeleteConversation, ListConversations, OpenConversation, RenameConversation};
pub use documents::{DocumentContents, DocumentPassage, HashOfOriginal, ReadDocument};
pub use figures::ShowFigure;
pub use history::{Forget, History, Past, ShowImage};
pub use keys::{Identified, Identify, Key, Keys, Role};
pub use overview::{FrequentQuestion, Overview, TakeOverview};
pub use proposals::{Decide, ListProposals, Pending, Propose, ReaderMayRate};
pub use runs::{Memo, RunDetail, RunInfo, Runs, Stamp};
pub use suggestions::{Suggest, Suggestion};
