//! One ranker for everything that is chosen by relevance.
//!
//! An [`Index`] orders short texts, such as the descriptions of tools. A [`Note`] is a Markdown
//! text as small units with an index over them. A [`Search`] scores the units of many notes,
//! decides whether any is relevant, and packs the best into a budget. Both can also take how close
//! each text is to the query in meaning, which the caller works out with an embedding model.

mod descriptions;
mod index;
mod notes;
mod terms;

pub use descriptions::describe_tool;
pub use index::Index;
pub use notes::{Excerpt, Note, Notes, Recalled, Search, Source};
pub use terms::terms;
