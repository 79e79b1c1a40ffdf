//! Tells whether the stages have changed a reply, however they cut or delay its text.

use std::collections::VecDeque;
use std::mem::discriminant;

use super::Piece;
use crate::reply::Event;

/// Holds each piece until the stages have passed all that it says.
#[derive(Default)]
pub(super) struct Lockstep {
    held: VecDeque<Piece>,
    /// How many of the held pieces may leave together next: up to the first that is settled.
    group: Option<usize>,
    /// What the stages gave, and no released piece has said.
    passed: Vec<Event>,
}

/// A place among the passed events: an event, and a byte of its text.
type Cursor = (usize, usize);

enum Comparison {
    Same(Cursor),
    TooEarly,
    Different,
}

impl Lockstep {
    /// Takes a piece and what the stages gave for it, and releases every piece that they have now
    /// passed unchanged. False once they have changed something.
    pub(super) fn push(
        &mut self,
        piece: Piece,
        passed: &mut Vec<Event>,
        mut release: impl FnMut(Piece),
    ) -> bool {
        self.group = self.group.or(piece.is_settled.then_some(self.held.len() + 1));
        self.held.push_back(piece);
        self.passed.append(passed);

        let mut cursor = (0, 0);
        let is_unchanged = loop {
            let Some(group) = self.group else {
                break !self.held.is_empty() || cursor.0 == self.passed.len();
            };
            match self.compare(group, cursor) {
                Comparison::Same(next) => cursor = next,
                Comparison::TooEarly => break true,
                Comparison::Different => break false,
            }
            self.held.drain(..group).for_each(&mut release);
            self.group = self.held.iter().position(|piece| piece.is_settled).map(|index| index + 1);
        };
        self.passed.drain(..cursor.0);
        if let Some(Event::Text(text) | Event::Reasoning(text) | Event::Arguments(text)) =
            self.passed.first_mut()
        {
            text.drain(..cursor.1);
        }
        is_unchanged
    }

    /// What the stages gave and the client has not had.
    pub(super) fn into_unsent(self) -> Vec<Event> {
        self.passed
    }

    fn compare(&self, group: usize, (mut index, mut offset): Cursor) -> Comparison {
        for said in self.held.iter().take(group).flat_map(Piece::events) {
            let mut unmatched = text_of(said);
            loop {
                let Some(passed) = self.passed.get(index) else { return Comparison::TooEarly };
                match (unmatched, text_of(passed)) {
                    (Some(wanted), Some(text)) if discriminant(said) == discriminant(passed) => {
                        let length = wanted.len().min(text.len() - offset);
                        if wanted[..length] != text[offset..offset + length] {
                            return Comparison::Different;
                        }
                        unmatched = Some(&wanted[length..]);
                        (index, offset) = if offset + length == text.len() {
                            (index + 1, 0)
                        } else {
                            (index, offset + length)
                        };
                    }
                    (_, Some([])) => {
                        index += 1;
                        continue;
                    }
                    _ if said == passed => index += 1,
                    _ => return Comparison::Different,
                }
                if unmatched.is_none_or(<[u8]>::is_empty) {
                    break;
                }
            }
        }
        Comparison::Same((index, offset))
    }
}

fn text_of(event: &Event) -> Option<&[u8]> {
    match event {
        Event::Text(text) | Event::Reasoning(text) | Event::Arguments(text) => {
            Some(text.as_bytes())
        }
        _ => None,
    }
}
