//! What follows from a provider's complaint, and from what it says it counted.

use dunnage_core::count::Calibration;
use dunnage_core::reply::Usage;
use dunnage_core::wire::{Dialect, Quirk};

use crate::config::{Alias, TokenizerSpec};
use crate::context::{Context, Prepared};
use crate::provider::{Endpoint, Lesson, Overflow};

/// Where a window came from, for a report.
pub(super) const TOLD: &str = "learnt from the server";
const NAMED: &str = "learnt from the provider's error";
const GUESSED: &str = "learnt from the provider's error, which named no size";

/// In a prompt shorter than this and than a quarter of the window, framing outweighs the tokenizer.
const TELLING_PROMPT: usize = 4_096;

/// No server cuts a prompt to less. A smaller count is made up, or leaves out what was cached.
pub(super) const LEAST_CUT_PROMPT: usize = 256;

/// A refusal of a shorter prompt says that the server was busy, and not that its window is tiny.
const LEAST_OVERFLOW: usize = 1_024;

/// Ordinary text has fewer bytes than this to a token, so a prompt that has more is counted.
const SPARSEST_TEXT: usize = 6;

/// What to do otherwise after a refusal.
#[derive(Default)]
pub(super) struct Remedy {
    pub(super) lessons: Vec<Lesson>,
    /// Those of them that hold for other requests too.
    pub(super) lasting: Vec<Lesson>,
    pub(super) named_window: Option<usize>,
}

impl Remedy {
    pub(super) fn for_quirk(quirk: Quirk) -> Self {
        // A bad signature is one conversation's, and others need their reasoning.
        Self::default().and(Lesson::Quirk(quirk), quirk != Quirk::NoReasoning)
    }

    /// `refits` is how many tries have already failed.
    pub(super) fn for_overflow(
        overflow: Overflow,
        alias: &Alias,
        sent: &Prepared<'_>,
        refits: usize,
    ) -> Self {
        let (prompt, reply) = (sent.tokens(), sent.request().reply_limit.unwrap_or(0));
        let Some(window) = overflow.window else {
            let guess = (prompt + reply) * if refits == 0 { 3 } else { 2 } / 4;
            let is_lasting = !overflow.is_vague && prompt >= LEAST_OVERFLOW;
            return Self::default().and(Lesson::window(guess, GUESSED), is_lasting);
        };
        let remedy = Self { named_window: Some(window), ..Self::default() };
        let remedy = remedy.and(Lesson::window(window, NAMED), true);
        let seemed_to_fit = prompt + reply <= window;
        let calibration = match overflow.prompt {
            Some(theirs) if theirs > prompt => Calibration::between(sent.counted(), theirs),
            _ if !seemed_to_fit => return remedy,
            // Unless the reply was given most of the window, the prompt alone must have passed it.
            _ => {
                let room = if reply > window / 2 { window - reply } else { window };
                Calibration::between(sent.counted(), room).max(alias.calibration).step_up()
            }
        };
        let is_measured =
            overflow.prompt > Some(prompt) && is_telling(sent.counted(), Some(window));
        remedy.and(Lesson::calibration(alias, calibration), is_measured)
    }

    fn and(mut self, lesson: Lesson, is_lasting: bool) -> Self {
        self.lasting.extend(is_lasting.then(|| lesson.clone()));
        self.lessons.push(lesson);
        self
    }
}

/// Calibrates the counts. Gives a warning if the provider seems not to have read the whole prompt.
pub(super) async fn from_usage(
    context: &Context,
    endpoint: &Endpoint,
    sent: &mut Prepared<'_>,
    usage: Usage,
) -> Option<String> {
    let (alias, request, reported) = (context.alias(), sent.request(), usage.input);
    // The provider's own history and tools add what Dunnage never saw.
    if request.history_is_remote || request.tools.iter().any(|tool| tool.parameters.is_none()) {
        return None;
    }
    // Ollama, reached as a chat server, cuts a prompt to its window and answers 200.
    let may_be_cut = |counted: usize| {
        endpoint.dialect == Dialect::Chat
            && (LEAST_CUT_PROMPT..counted * 7 / 10).contains(&reported)
    };
    let told = match may_be_cut(sent.counted()) && !has_asked(context) {
        true => ask_window(context, endpoint).await,
        false => None,
    };
    if !sent.is_counted() {
        let bytes = sent.counted();
        if !may_be_cut(bytes) || reported * SPARSEST_TEXT > bytes && told.is_none() {
            return None;
        }
        sent.count();
    }
    let counted = sent.counted();
    let counts =
        || format!("'{}' read {reported} tokens of a prompt of about {counted}", alias.name);
    if let Some(window) = told.filter(|window| *window < counted && may_be_cut(counted)) {
        return Some(format!(
            "{}: its server cut it to a window of {window}, to which requests are now fitted",
            counts()
        ));
    }
    if reported < counted / 2 {
        return may_be_cut(counted)
            .then(|| format!("{}: run `dunnage probe` to see why", counts()));
    }
    if is_telling(counted, alias.policy.window.as_ref().map(|window| window.value)) {
        let mut seen = Calibration::between(counted, reported);
        // Only an estimate has a margin to give up.
        if alias.tokenizer != TokenizerSpec::Unknown {
            seen = seen.max(Calibration::default());
        }
        let next = Some(alias.calibration.towards(seen)).filter(|next| *next != alias.calibration);
        remember(context, Vec::from_iter(next.map(|next| Lesson::calibration(alias, next))));
    }
    None
}

fn is_telling(counted: usize, window: Option<usize>) -> bool {
    counted >= window.map_or(TELLING_PROMPT, |window| TELLING_PROMPT.min(window / 4))
}

pub(super) fn has_asked(context: &Context) -> bool {
    let engine = context.engine();
    engine.lessons().has(engine.config(), context.alias(), &Lesson::Asked)
}

/// The window that the server says it runs. It is remembered.
pub(super) async fn ask_window(context: &Context, endpoint: &Endpoint) -> Option<usize> {
    let window = Box::pin(endpoint.running_window(&context.alias().policy.model)).await;
    let told = window.map(|window| Lesson::window(window, TOLD));
    remember(context, told.into_iter().chain([Lesson::Asked]).collect());
    window
}

pub(super) fn remember(context: &Context, lessons: Vec<Lesson>) {
    let engine = context.engine();
    engine.lessons().learn(engine.config(), context.alias(), lessons);
}
