//! Who may speak, and when, as chat templates demand it.

use std::mem;

use super::rewrite;
use crate::request::{Content, Message, Part, Request, Role, SystemBlock};
use crate::wire::encode::system_text;

const OPENING: &str = "(The conversation begins.)";
const ACKNOWLEDGEMENT: &str = "(I have the results.)";

/// A system message that is rebuilt says `system`.
pub(super) fn developer_as_system(request: &mut Request) -> bool {
    let says_developer = |json: &str| json.contains("\"developer\"");
    let mut is_changed = false;
    for block in &mut request.system {
        is_changed |= block.source.take_if(|it| says_developer(&it.json.to_string())).is_some();
    }
    is_changed
        | rewrite(request, |content, json| {
            (content.role == Role::System && says_developer(json)).then(|| content.clone())
        })
}

/// A later one stays where it is, as the user's, since moving it up would change the prefix.
pub(super) fn system_first(request: &mut Request) -> bool {
    let has_several = request.system.len() > 1;
    if has_several {
        request.system = system_text(&request.system).map(SystemBlock::new).into_iter().collect();
    }
    has_several
        | rewrite(request, |content, _| {
            (content.role == Role::System).then(|| Content { role: Role::User, ..content.clone() })
        })
}

pub(super) fn system_as_user(request: &mut Request) -> bool {
    let Some(text) = system_text(&mem::take(&mut request.system)) else { return false };
    let instructions = Message::user(text);
    match request.messages.first_mut().filter(|first| is_user_speaking(first.content())) {
        Some(first) => *first = joined(instructions.content().clone(), first.content()).into(),
        None => request.messages.insert(0, instructions),
    }
    true
}

pub(super) fn assistant_after_results(request: &mut Request) -> bool {
    let before = request.messages.len();
    let mut follows_result = false;
    for message in mem::take(&mut request.messages) {
        let content = message.content();
        let (results, said): (Vec<_>, Vec<_>) =
            content.parts.iter().partition(|part| matches!(part, Part::Result(_)));
        let has_results = !results.is_empty();
        if content.role == Role::User && !said.is_empty() && (follows_result || has_results) {
            let alone = |parts: Vec<&Part>| {
                let parts = parts.into_iter().cloned().collect();
                Message::from(Content { parts, ..content.clone() })
            };
            request.messages.extend(has_results.then(|| alone(results)));
            request.messages.extend([Message::assistant(ACKNOWLEDGEMENT), alone(said)]);
            follows_result = false;
        } else {
            follows_result = has_results;
            request.messages.push(message);
        }
    }
    request.messages.len() != before
}

pub(super) fn alternate(request: &mut Request) -> bool {
    let before = request.messages.len();
    let same_speaker = |a: &Message, b: &Message| match (a.content(), b.content()) {
        (a, b) if a.role == Role::Assistant => b.role == Role::Assistant,
        (a, b) => is_user_speaking(a) && is_user_speaking(b),
    };
    let as_one = |run: &[Message]| match run {
        [only] => only.clone(),
        _ => {
            let nothing = Content::new(run[0].content().role, Vec::new());
            run.iter().map(Message::content).fold(nothing, joined).into()
        }
    };
    request.messages = request.messages.chunk_by(same_speaker).map(as_one).collect();
    let is_merged = request.messages.len() != before;
    let assistant_opens = !request.history_is_remote
        && request.messages.first().is_some_and(|first| first.content().role == Role::Assistant);
    if assistant_opens {
        request.messages.insert(0, Message::user(OPENING));
    }
    is_merged || assistant_opens
}

fn is_user_speaking(content: &Content) -> bool {
    content.role == Role::User && content.results().next().is_none()
}

/// One message that says both, a blank line apart.
fn joined(mut first: Content, second: &Content) -> Content {
    for (index, part) in second.parts.iter().enumerate() {
        match (first.parts.last_mut(), part) {
            (Some(Part::Text(text)), Part::Text(more)) if index == 0 => text.extend(["\n\n", more]),
            _ => first.parts.push(part.clone()),
        }
    }
    Content { cache: second.cache.clone().or(first.cache.take()), ..first }
}
