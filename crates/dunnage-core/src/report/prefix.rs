//! Where a request stops being an extension of the one before it.

use std::borrow::Cow;

use serde::Serialize;

use super::{Decision, Kind, Outcome, RECAP, Report, TAIL};

/// The most bytes that are quoted on either side of a difference.
const QUOTED: usize = 120;

/// The first thing that a server's prompt cache cannot reuse.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PrefixBreak {
    /// A decision's name, or for [`Difference::Model`] the new model's.
    pub name: String,
    pub difference: Difference,
    /// About how many tokens come before it, and so are still cached.
    pub tokens_kept: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "is", rename_all = "lowercase")]
pub enum Difference {
    Model,
    Added,
    Removed,
    Moved,
    /// With the line where it first differs, then and now.
    Changed {
        before: String,
        after: String,
    },
}

impl Report {
    /// `None` if this request only adds to the end of `previous`. It compares what was sent, so it
    /// finds a client's own changes as well as those of a new epoch.
    pub fn prefix_break(&self, previous: &Self) -> Option<PrefixBreak> {
        let at = |name: &str, difference, tokens_kept| {
            Some(PrefixBreak { name: name.to_owned(), difference, tokens_kept })
        };
        if self.model != previous.model {
            return at(&self.model, Difference::Model, 0);
        }
        let (old, new) = (previous.in_prompt_order(), self.in_prompt_order());
        let mut kept = 0;
        for (position, &was) in old.iter().enumerate() {
            match new.get(position) {
                Some(&now) if is_same(was, now) => {
                    if let Some(change) = change(&words(was), &words(now)) {
                        return at(&now.name, change, kept);
                    }
                    kept += now.tokens_after;
                }
                Some(&now) if new.iter().any(|other| is_same(was, other)) => {
                    let is_old = old.iter().any(|other| is_same(now, other));
                    let difference = if is_old { Difference::Moved } else { Difference::Added };
                    return at(&now.name, difference, kept);
                }
                _ => return at(&was.name, Difference::Removed, kept),
            }
        }
        None
    }

    /// What has a place in the prompt, as providers cache it: tools, instructions, conversation.
    fn in_prompt_order(&self) -> Vec<&Decision> {
        let is_present = |decision: &&Decision| match decision.kind {
            Kind::Section => false,
            Kind::Message if decision.name.starts_with(TAIL) => false,
            _ => decision.outcome.is_sent() || decision.outcome == Outcome::Named,
        };
        let mut present: Vec<&Decision> = self.decisions.iter().filter(is_present).collect();
        present.sort_by_key(|decision| match decision.kind {
            Kind::Tool if decision.outcome.is_sent() => 0,
            Kind::Message if decision.name == RECAP => 2,
            Kind::Message | Kind::Memory => 3,
            _ => 1,
        });
        present
    }
}

fn is_same(one: &Decision, other: &Decision) -> bool {
    (one.kind, &one.name) == (other.kind, &other.name)
}

fn words(decision: &Decision) -> Cow<'_, str> {
    decision.as_sent().map_or(Cow::Borrowed(&decision.name), |text| text.read())
}

fn change(before: &str, after: &str) -> Option<Difference> {
    let shared = before.bytes().zip(after.bytes()).take_while(|(was, now)| was == now).count();
    let shared = before.floor_char_boundary(shared);
    let line = before[..shared].rfind('\n').map_or(0, |newline| newline + 1);
    let start = line.max(before.floor_char_boundary(shared.saturating_sub(QUOTED)));
    let quote = |text: &str| {
        let rest = &text[shared..text.floor_char_boundary(shared + QUOTED)];
        let breaks = rest.len() - rest.trim_start_matches('\n').len();
        let end = rest[breaks..].find('\n').map_or(rest.len(), |newline| breaks + newline);
        text[start..shared + end].to_owned()
    };
    (before != after).then(|| Difference::Changed { before: quote(before), after: quote(after) })
}
