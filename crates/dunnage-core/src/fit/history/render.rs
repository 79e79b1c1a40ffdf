//! Writes the messages that a view of the history stands for.

use std::borrow::Cow;

use super::{History, Step, excerpt, handle};
use crate::count::Count;
use crate::fit::epoch::{Pin, Recap, View};
use crate::report::{Decision, Decisions, Fate, Kind, Outcome, Past, RECAP, Text};
use crate::request::{Call, Content, Message, Messages, Part, Role, ToolResult};

const NO_RESULT: &str = "The call was interrupted, and has no result.";
const WHOLE: Fate = Fate { outcome: Outcome::Included, reason: "fits" };

pub(in crate::fit) struct Sent {
    pub(in crate::fit) messages: Messages,
    pub(in crate::fit) count: Count,
    pub(in crate::fit) decisions: Decisions,
}

impl History<'_> {
    /// `finder` is the tool that reaches what was left out.
    pub(in crate::fit) fn render(&self, view: &View, finder: Option<&str>) -> Sent {
        let mut messages: Vec<(Message, Count)> = Vec::with_capacity(self.len());
        let mut decisions = Decisions::about(self.past());
        for step in &self.steps {
            if let Some(recap) = view.recap.as_ref().filter(|recap| recap.folds(step)) {
                for position in step.messages.clone() {
                    decisions.push_run(position..position + 1, recap.fate(position));
                }
                continue;
            }
            let first = messages.len();
            match self.write_step(step, view, finder, &mut messages) {
                Some(fate) => decisions.extend(self.changed(step, fate, &messages[first..])),
                None => decisions.push_run(step.messages.clone(), WHOLE),
            }
            for (position, pins) in view.pins.range(step.messages.clone()) {
                decisions.extend(pins.iter().map(|pin| self.pinned(*position, pin)));
                if let Some(last) = messages[first..].last_mut() {
                    *last = self.counted(with_text(
                        last.0.content(),
                        pins.iter().map(|pin| pin.text.clone()),
                    ));
                }
            }
        }
        if let Some(recap) = &view.recap {
            let text = recap.text(finder);
            let reason = "stands in for the old messages";
            decisions.extend([self.added(Kind::Message, RECAP, reason, &text)]);
            match messages.first_mut().filter(|(first, _)| first.content().role == Role::User) {
                Some(first) => *first = self.counted(with_text(first.0.content(), [text])),
                None => messages
                    .insert(0, self.counted(Content::new(Role::User, vec![Part::Text(text)]))),
            }
        }
        let count = messages.iter().map(|(_, count)| *count).sum();
        Sent {
            messages: messages.into_iter().map(|(message, _)| message).collect(),
            count,
            decisions,
        }
    }

    /// The tokens of a step in `view`, without its pins.
    pub(super) fn step_tokens(&self, step: &Step, view: &View, finder: Option<&str>) -> usize {
        let mut messages = Vec::new();
        self.write_step(step, view, finder, &mut messages);
        messages.iter().map(|(_, count)| count.tokens).sum()
    }

    /// Gives what was done to the step, unless it is sent as it came.
    fn write_step(
        &self,
        step: &Step,
        view: &View,
        finder: Option<&str>,
        out: &mut Vec<(Message, Count)>,
    ) -> Option<Fate> {
        let facts = &self.facts[step.messages.clone()];
        let (turn, answers) = (step.messages.start..step.answers, step.answers..step.messages.end);
        let in_prose = self.in_prose
            && facts.iter().any(|facts| !facts.calls.is_empty() || !facts.results.is_empty());
        let unsigned = view.without_reasoning.contains(&turn.start)
            && facts.iter().any(|facts| facts.has_reasoning);
        let shortened = view.shortened.range(step.messages.clone()).next().is_some();
        let as_it_came =
            |position: usize| (self.messages[position].clone(), self.facts[position].count);

        let short_turn = (shortened && facts.iter().any(|facts| !facts.calls.is_empty()))
            .then(|| {
                turn.clone()
                    .flat_map(|position| self.shortened(position, view, finder))
                    .collect::<Vec<_>>()
            })
            .filter(|parts| {
                !parts.iter().eq(self.messages[turn.clone()]
                    .iter()
                    .flat_map(|message| &message.content().parts))
            });
        if unsigned || in_prose || short_turn.is_some() {
            let mut content = self.merged(turn.clone(), Role::Assistant);
            content.parts = short_turn.unwrap_or(content.parts);
            content.parts.retain(|part| !matches!(part, Part::Reasoning(_)));
            if in_prose {
                content.parts = content.parts.into_iter().flat_map(in_words).collect();
            }
            out.extend((!content.parts.is_empty()).then(|| self.counted(content)));
        } else {
            out.extend(turn.clone().map(as_it_came));
        }

        if shortened || in_prose || step.unpaired {
            let mut content = self.merged(answers.clone(), Role::User);
            content.parts =
                answers.flat_map(|position| self.shortened(position, view, finder)).collect();
            if in_prose {
                content.parts = content.parts.into_iter().flat_map(in_words).collect();
            } else if step.unpaired {
                content.parts = paired(
                    turn.flat_map(|position| self.messages[position].content().calls()),
                    content.parts,
                );
            }
            out.extend((!content.parts.is_empty()).then(|| self.counted(content)));
        } else {
            out.extend(answers.map(as_it_came));
        }

        let changes = [
            (shortened, Outcome::Truncated, "its tool results or arguments were shortened to fit"),
            (in_prose, Outcome::Rewritten, "the model has no tools, so calls are told in words"),
            (step.unpaired, Outcome::Rewritten, "repaired: calls and results were not paired"),
            (unsigned, Outcome::Rewritten, "its reasoning was made under another prefix"),
        ];
        changes
            .into_iter()
            .find(|(made, ..)| *made)
            .map(|(_, outcome, reason)| Fate { outcome, reason })
    }

    fn merged(&self, positions: std::ops::Range<usize>, role: Role) -> Content {
        let mut merged = Content::new(role, Vec::new());
        for content in self.messages[positions].iter().map(Message::content) {
            merged.parts.extend(content.parts.iter().cloned());
            merged.cache = content.cache.clone().or(merged.cache);
        }
        merged
    }

    fn shortened(&self, position: usize, view: &View, finder: Option<&str>) -> Vec<Part> {
        let shorten = |part: &Part| match (part, view.shortened.get(&position)) {
            (Part::Result(result), Some(&bytes)) => {
                Part::Result(excerpt::shorten(result, bytes, position, finder))
            }
            (Part::Call(call), Some(&bytes)) => {
                excerpt::shorten_call(call, bytes, position, finder)
                    .map_or_else(|| part.clone(), Part::Call)
            }
            _ => part.clone(),
        };
        self.messages[position].content().parts.iter().map(shorten).collect()
    }

    fn counted(&self, content: Content) -> (Message, Count) {
        let count = self.counter.content(&content);
        (content.into(), count)
    }

    fn past(&self) -> Past {
        Past { messages: self.messages.clone(), facts: self.facts.clone() }
    }

    fn added(
        &self,
        kind: Kind,
        name: impl Into<String>,
        reason: impl Into<Cow<'static, str>>,
        text: &str,
    ) -> Decision {
        Decision::added(kind, name, reason, Text::plain(text), self.counter.text(text))
    }

    /// Messages that were merged share their tokens by their former sizes.
    fn changed(
        &self,
        step: &Step,
        fate: Fate,
        written: &[(Message, Count)],
    ) -> impl Iterator<Item = Decision> {
        let has_turn = step.answers > step.messages.start;
        let is_turn = move |(message, _): &&(Message, Count)| {
            has_turn && message.content().role == Role::Assistant
        };
        let of = move |turn: bool| written.iter().filter(move |sent| is_turn(sent) == turn);
        let tokens = |turn| of(turn).map(|(_, count)| count.tokens).sum::<usize>();
        let after = [tokens(true), tokens(false)];
        let halves = [step.messages.start..step.answers, step.answers..step.messages.end];
        let before = halves
            .clone()
            .map(|half| self.facts[half].iter().map(|facts| facts.count.tokens).sum::<usize>());
        (0..2).flat_map(move |half| {
            let sent = Some(Text::messages(of(half == 0).map(|(message, _)| message)));
            halves[half].clone().map(move |position| {
                if after[half] == before[half] && fate.outcome != Outcome::Rewritten {
                    return self.past().decision(position, WHOLE);
                }
                let share = self.facts[position].count.tokens * after[half] / before[half].max(1);
                let decision = self.past().decision(position, fate);
                Decision { sent: sent.clone(), tokens_after: share, ..decision }
            })
        })
    }

    fn pinned(&self, position: usize, pin: &Pin) -> Decision {
        let reason = format!("recalled for {}", handle(position));
        self.added(Kind::Memory, pin.sources.join(", "), reason, &pin.text)
    }
}

impl Recap {
    pub(super) fn folds(&self, step: &Step) -> bool {
        step.messages.start < self.covers && !self.spared.contains(&step.messages.start)
    }

    fn fate(&self, position: usize) -> Fate {
        let outcome = match &self.summary {
            Some(summary) if summary.unread.iter().any(|unread| unread.contains(&position)) => {
                Outcome::Omitted
            }
            Some(summary) if position < summary.covers => Outcome::Summarised,
            _ if self.digest.is_empty() => Outcome::Omitted,
            _ => Outcome::Digested,
        };
        Fate { outcome, reason: "an old step, folded into the recap" }
    }
}

/// Puts `texts` before the message's own words, which should come last, but after any results.
fn with_text(content: &Content, texts: impl IntoIterator<Item = String>) -> Content {
    let mut content = content.clone();
    let place = content
        .parts
        .iter()
        .rposition(|part| matches!(part, Part::Result(_)))
        .map_or(0, |last| last + 1);
    content.parts.splice(place..place, texts.into_iter().map(Part::Text));
    content
}

/// One result for each call, then everything else in words.
fn paired<'c>(calls: impl Iterator<Item = &'c Call>, parts: Vec<Part>) -> Vec<Part> {
    let mut rest: Vec<Option<Part>> = parts.into_iter().map(Some).collect();
    let mut paired: Vec<Part> = calls
        .map(|call| {
            let answers =
                |part: &mut Part| matches!(part, Part::Result(result) if result.call_id == call.id);
            (rest.iter_mut().find_map(|part| part.take_if(answers))).unwrap_or_else(|| {
                Part::Result(ToolResult { is_error: true, ..ToolResult::new(&call.id, NO_RESULT) })
            })
        })
        .collect();
    paired.extend(rest.into_iter().flatten().flat_map(in_words));
    paired
}

/// A call or a result as prose, with none of the syntax that a model would copy.
fn in_words(part: Part) -> Vec<Part> {
    match part {
        Part::Call(call) => vec![Part::Text(format!("(Earlier, {}.)", call_in_words(&call)))],
        Part::Result(result) => {
            let text = Part::Text(format!("(What that step returned:)\n{}", result.text()));
            [text]
                .into_iter()
                .chain(result.parts.into_iter().filter(|part| !matches!(part, Part::Text(_))))
                .collect()
        }
        other => vec![other],
    }
}

pub(super) fn call_in_words(call: &Call) -> String {
    let arguments: serde_json::Map<_, _> =
        serde_json::from_str(&call.arguments).unwrap_or_default();
    let arguments: Vec<String> = (arguments.iter())
        .map(|(name, value)| {
            format!("{name} {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        })
        .collect();
    let with = if arguments.is_empty() { "" } else { " with " };
    format!("{} was used{with}{}", call.name, arguments.join(", "))
}
