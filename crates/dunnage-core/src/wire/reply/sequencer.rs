//! Puts calls one after another, however a provider mixes their fragments.

use serde::de::IgnoredAny;
use xxhash_rust::xxh3::xxh3_64;

use super::events_of;
use crate::reply::{Event, Failure};
use crate::request::{Call, Part};

/// More calls than any model makes in one reply.
const MAX_CALLS: usize = 1024;

/// A call is passed on as it arrives. Anything that comes while its arguments are unfinished waits
/// for the end of the reply.
#[derive(Default)]
pub(crate) struct Sequencer {
    /// Makes the ids of calls that have none differ between replies.
    pub reply_id: String,
    /// Each call, under the key by which the provider's fragments name it.
    calls: Vec<(u64, Call)>,
    started: usize,
    /// The last call that was started may still get arguments.
    is_open: bool,
    is_stalled: bool,
    waiting: Vec<Event>,
}

impl Sequencer {
    pub(crate) fn is_settled(&self) -> bool {
        self.started == self.calls.len() && self.waiting.is_empty()
    }

    /// The arguments so far of the call under `key`.
    pub(crate) fn arguments(&self, key: u64) -> Option<&str> {
        self.calls.iter().rfind(|(known, _)| *known == key).map(|(_, call)| call.arguments.as_str())
    }

    /// An event that is not part of a call.
    pub(crate) fn say(&mut self, event: Event, out: &mut Vec<Event>) {
        if self.close() && self.is_settled() { out.push(event) } else { self.waiting.push(event) }
    }

    /// A fragment of a call, in which any field may be empty.
    pub(crate) fn fragment(
        &mut self,
        key: u64,
        fragment: Call,
        out: &mut Vec<Event>,
    ) -> Result<(), Failure> {
        let Call { id, name, arguments } = fragment;
        // Some servers give every call the same key, and some give every fragment a new id.
        let is_another = |call: &Call| {
            !name.is_empty() && !id.is_empty() && !call.id.is_empty() && id != call.id
        };
        let known = self.calls.iter().rposition(|(known, _)| *known == key);
        let index =
            known.filter(|index| !is_another(&self.calls[*index].1)).unwrap_or(self.calls.len());
        if index == MAX_CALLS {
            return Err(Failure::broken(format!(
                "the provider's reply has over {MAX_CALLS} calls"
            )));
        } else if index == self.calls.len() {
            self.calls.push((
                key,
                Call { id: String::new(), name: String::new(), arguments: String::new() },
            ));
        }
        let call = &mut self.calls[index].1;
        let renames = !name.is_empty() && name != call.name;
        call.arguments.push_str(&arguments);
        if index < self.started {
            let is_open = self.is_open && index + 1 == self.started;
            if renames || !is_open && !arguments.trim().is_empty() {
                return Err(Failure::broken("the provider changed a call after it was made"));
            }
            out.extend((is_open && !arguments.is_empty()).then_some(Event::Arguments(arguments)));
            return Ok(());
        }
        if call.id.is_empty() {
            call.id = id;
        }
        if renames {
            call.name.push_str(&name);
        }
        // A name may come in pieces too, so it is known to be whole only when arguments follow.
        if index == self.started
            && !call.name.is_empty()
            && !call.arguments.is_empty()
            && self.close()
        {
            self.start_next(out);
        }
        Ok(())
    }

    /// The reply has ended, so everything is whole.
    pub(crate) fn flush(&mut self, out: &mut Vec<Event>) {
        while self.started < self.calls.len() {
            self.start_next(out);
        }
        out.append(&mut self.waiting);
    }

    fn start_next(&mut self, out: &mut Vec<Event>) {
        let mut call = self.calls[self.started].1.clone();
        if call.id.is_empty() {
            call.id = format!("call_{:016x}{}", xxh3_64(self.reply_id.as_bytes()), self.started);
        }
        out.extend(events_of(Part::Call(call)));
        self.started += 1;
        self.is_open = true;
    }

    /// Closes the open call if its arguments are whole. It is asked only once, to stay linear.
    fn close(&mut self) -> bool {
        if self.is_open && !self.is_stalled {
            let arguments = &self.calls[self.started - 1].1.arguments;
            self.is_stalled = serde_json::from_str::<IgnoredAny>(arguments).is_err();
            self.is_open = self.is_stalled;
        }
        !self.is_open
    }
}
