//! What stands in for the steps that have left the request.

use super::excerpt::head_and_tail;
use super::render::call_in_words;
use super::{History, handle};
use crate::fit::epoch::{Recap, Summary};
use crate::harness;
use crate::request::{Content, Part, Role};

/// What a digest keeps of each message, in bytes.
const DIGEST_LINE: usize = 160;

impl History<'_> {
    pub(super) fn recap(
        &self,
        covers: usize,
        spared: Vec<usize>,
        verbatim: String,
        summary: Option<Summary>,
        room: usize,
    ) -> Recap {
        self.summarised(
            Recap { covers, spared, verbatim, summary: None, digest: String::new(), room },
            summary,
        )
    }

    /// `recap` with as much of `summary` as it has room for, and a digest of what came after that.
    pub(in crate::fit) fn summarised(&self, recap: Recap, summary: Option<Summary>) -> Recap {
        let summary = summary.filter(|summary| summary.covers <= recap.covers).map(|summary| {
            let share = if summary.covers < recap.covers { recap.room * 2 / 3 } else { recap.room };
            Summary { text: self.counter.clip(summary.text.trim(), share).to_owned(), ..summary }
        });
        let mut left =
            recap.room - summary.as_ref().map_or(0, |summary| self.counter.text(&summary.text));
        let uncovered = summary.as_ref().map_or(0, |summary| summary.covers)..recap.covers;
        let spoken = uncovered.rev().filter(|&position| !self.facts[position].is_answer);
        let lines = spoken
            .filter_map(|position| transcript_line(self.messages[position].content(), DIGEST_LINE));
        let lines = lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n");
        let mut newest: Vec<String> = lines
            .map_while(|line| {
                left.checked_sub(self.counter.text(&line))
                    .inspect(|rest| left = *rest)
                    .map(|_| line)
            })
            .collect();
        newest.reverse();
        Recap { summary, digest: newest.concat(), ..recap }
    }
}

impl Recap {
    /// What changes least comes first, so that the prefix breaks as late as it can.
    pub(super) fn text(&self, finder: Option<&str>) -> String {
        let mut text = format!("<earlier_conversation>\n{}", self.verbatim);
        if let Some(summary) = self.summary.as_ref().filter(|summary| !summary.text.is_empty()) {
            text.extend(["Summary:\n", &summary.text, "\n"]);
        }
        if !self.digest.is_empty() {
            text.extend(["It ended with:\n", &self.digest]);
        }
        let way =
            finder.map(|tool| format!(" {tool} finds their exact words.")).unwrap_or_default();
        text + &format!(
            "[Messages up to {} are left out.{way}]\n</earlier_conversation>",
            handle(self.covers - 1)
        )
    }
}

/// A message as a speaker and their words, each part cut to about `bytes`. `None` if it says nothing.
pub fn transcript_line(content: &Content, bytes: usize) -> Option<String> {
    let said = content.parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(harness::own_words(text).to_owned()),
        Part::Call(call) => Some(format!("({})", call_in_words(call))),
        Part::Result(result) => Some(result.text()),
        Part::Image(_) => Some("(an image)".to_owned()),
        Part::Reasoning(_) | Part::Foreign { .. } => None,
    });
    let said: Vec<String> = (said.filter(|words| !words.trim().is_empty()))
        .map(|words| match head_and_tail(words.trim(), bytes) {
            (whole, "") => whole.to_owned(),
            (head, tail) => format!("{head} … {tail}"),
        })
        .collect();
    let speaker = match content.role {
        _ if content.results().next().is_some() => "Tool",
        Role::System => "System",
        Role::User => "User",
        Role::Assistant => "Assistant",
    };
    (!said.is_empty()).then(|| format!("{speaker}: {}", said.join("\n")))
}
