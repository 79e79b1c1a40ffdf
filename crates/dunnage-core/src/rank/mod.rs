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

use std::borrow::Cow;

pub use descriptions::describe_tool;
pub use index::Index;
pub use notes::{Excerpt, Note, Notes, Recalled, Search, Source};
pub use terms::terms;

/// At most `length` bytes from each end of a message: what is asked stands before or after what
/// was pasted.
pub fn ends(message: &str, length: usize) -> Cow<'_, str> {
    if message.len() <= 2 * length {
        return message.into();
    }
    let head = &message[..message.floor_char_boundary(length)];
    let tail = &message[message.ceil_char_boundary(message.len() - length)..];
    format!("{head}. {tail}").into()
}
