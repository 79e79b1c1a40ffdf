//! Has a model summarise the steps that an epoch folds. If it cannot, the digest stands.

use std::time::Duration;

use dunnage_core::count::Counter;
use dunnage_core::draft::Draft;
use dunnage_core::fit::{Fitted, Fitting, Summary, fit, transcript_line};
use dunnage_core::policy::Policy;
use dunnage_core::request::{Message, Request, SystemBlock};

use super::ledger::Ledger;
use super::{Context, Mode};
use crate::config::Alias;
use crate::error::Error;
use crate::exchange;

/// A summary shorter than this says less than the digest would.
const SHORTEST_SUMMARY: usize = 32;
/// A history that is met for the first time may be huge. Only its end is worth the wait.
const MOST_PIECES: usize = 8;
/// A small model on a CPU needs minutes to read a full window.
const PATIENCE: Duration = Duration::from_secs(300);
/// The bytes of one message, and of one tool result, that the summariser reads.
const MESSAGE_BYTES: usize = 8_000;
const RESULT_BYTES: usize = 600;
/// What the instructions and the framing of a summariser's request take, in tokens.
const FRAME: usize = 160;
const WINDOW_IF_UNKNOWN: usize = 32_000;

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Engine(#[from] Error),
    #[error("it gave no summary")]
    Silent,
    #[error("it did not answer in {} seconds", PATIENCE.as_secs())]
    Slow,
    #[error("its window is too small")]
    TooSmall,
}

impl Context {
    pub(super) async fn summarise<'a>(
        &self,
        fitting: &Fitting<'a>,
        fitted: Fitted<'a>,
        ledger: &mut Ledger<'_>,
        mode: Mode,
        warnings: &mut Vec<String>,
    ) -> Result<Fitted<'a>, Error> {
        let room = fitted.epoch.summary_room();
        let Some(covers) = fitted.epoch.unsummarised().filter(|_| room >= SHORTEST_SUMMARY) else {
            return Ok(fitted);
        };
        let mut summary = ledger.summary(covers).await?.or_else(|| fitted.epoch.summary().cloned());
        let covered = summary.as_ref().map_or(0, |summary| summary.covers);
        // Without the store, every request would pay for the same summary again.
        if covered < covers && mode == Mode::Send && !ledger.is_degraded() {
            let earlier = summary.as_ref().map_or("", |summary| &summary.text);
            match self
                .write_summary(earlier, &self.draft.request.messages[covered..covers], room)
                .await
            {
                Ok((text, skipped)) => {
                    let mut unread = summary.map(|summary| summary.unread).unwrap_or_default();
                    if skipped > 0 {
                        unread.push(covered..covered + skipped);
                        warnings.push(format!(
                            "{skipped} old messages were too far back for the summariser to read"
                        ));
                    }
                    summary = Some(ledger.keep_summary(Summary { covers, text, unread }).await?);
                }
                Err(failure) => warnings.push(format!(
                    "the summariser failed, so old messages have only a digest: {failure}"
                )),
            }
        }
        Ok(match summary {
            Some(summary) => fitting.with_summary(fitted, summary),
            None => fitted,
        })
    }

    /// Reads `messages` in pieces that the summariser can hold, carrying the summary from each to the next.
    /// Also says how many at the start it did not read.
    async fn write_summary(
        &self,
        earlier: &str,
        messages: &[Message],
        tokens: usize,
    ) -> Result<(String, usize), Failure> {
        let config = self.engine.config();
        let chosen = config.summariser().transpose().map_err(Error::from)?;
        let other = chosen.filter(|alias| alias.name != self.alias.name);
        let other = other.map(|alias| self.engine.informed(alias));
        let alias = other.as_ref().unwrap_or(&self.alias);
        let counter = self.engine.counter(&alias.tokenizer).await?;
        let window = alias.policy.window.as_ref().map_or(WINDOW_IF_UNKNOWN, |window| window.value);
        let window = alias.calibration.ours(window);
        let tokens = tokens.min(window / 5);
        let piece_room = (window * 3 / 4).saturating_sub(tokens + FRAME) * 19 / 20;
        if piece_room < 2 * SHORTEST_SUMMARY {
            return Err(Failure::TooSmall);
        }

        let mut summary = earlier.to_owned();
        let (pieces, skipped) = pieces(messages, piece_room, &counter);
        for piece in pieces {
            let request = request(counter.clip(&summary, tokens), &piece, tokens);
            let reply = tokio::time::timeout(PATIENCE, self.ask(alias, request, &counter)).await;
            summary = reply.map_err(|_| Failure::Slow)??;
            if summary.trim().is_empty() {
                return Err(Failure::Silent);
            }
        }
        Ok((summary, skipped))
    }

    async fn ask(
        &self,
        alias: &Alias,
        request: Request,
        counter: &Counter,
    ) -> Result<String, Error> {
        // The alias's profile governs conversations; here only its window does.
        let Policy { model, dialect, window, max_tokens, quirks, .. } = alias.policy.clone();
        let policy = Policy {
            alias: alias.name.clone(),
            window,
            max_tokens,
            quirks,
            ..Policy::new(model, dialect)
        };
        let draft = Draft::new(request, &policy);
        let fitted = fit(&draft, &policy, counter)?;
        exchange::plain_answer(&self.engine, alias, &fitted.request).await
    }
}

fn request(earlier: &str, piece: &str, tokens: usize) -> Request {
    let instructions =
        include_str!("../prompts/summarise.md").replace("{words}", &(tokens * 3 / 5).to_string());
    let earlier = if earlier.is_empty() {
        String::new()
    } else {
        format!("<summary_so_far>\n{earlier}\n</summary_so_far>\n")
    };
    Request {
        system: vec![SystemBlock::new(instructions.trim_end())],
        messages: vec![Message::user(format!(
            "{earlier}<conversation>\n{piece}</conversation>\nWrite the summary."
        ))]
        .into(),
        reply_limit: Some(tokens),
        ..Request::default()
    }
}

/// The end of a transcript, oldest piece first, and how many messages come before it.
fn pieces(messages: &[Message], room: usize, counter: &Counter) -> (Vec<String>, usize) {
    let mut pieces: Vec<String> = Vec::new();
    let mut left = 0;
    for (position, content) in messages.iter().map(Message::content).enumerate().rev() {
        let bytes = if content.results().next().is_some() { RESULT_BYTES } else { MESSAGE_BYTES };
        let Some(line) = transcript_line(content, bytes) else { continue };
        let line = counter.clip(&line, room - 1);
        let tokens = counter.text(line) + 1;
        if tokens > left {
            if pieces.len() == MOST_PIECES {
                return (pieces, position + 1);
            }
            pieces.insert(0, String::new());
            left = room;
        }
        left = left.saturating_sub(tokens);
        pieces[0].insert_str(0, &format!("{line}\n"));
    }
    (pieces, 0)
}
