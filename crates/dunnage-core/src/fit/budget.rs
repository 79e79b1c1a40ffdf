//! How a window is shared between the prompt and the reply.

use crate::count::Calibration;
use crate::policy::Policy;
use crate::wire::Dialect;

/// Anthropic refuses a request without a reply limit.
const REQUIRED_REPLY_LIMIT: usize = 4_096;

/// An unknown window cuts nothing, yet summaries and recalled text still need a size.
const NOMINAL_WINDOW: usize = 128_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    pub(super) window: Option<usize>,
    /// Kept free for the reply.
    pub(super) reserve: usize,
    asked: Option<usize>,
    /// The window and the reply are in the provider's tokens, and a prompt is in Dunnage's.
    pub(super) calibration: Calibration,
}

impl Budget {
    /// `thinking` tokens are part of the reply, and may raise its share of the window to a half.
    pub(super) fn new(policy: &Policy, asked: Option<usize>, thinking: usize) -> Self {
        let required = (policy.dialect == Dialect::Anthropic)
            .then(|| policy.max_tokens.unwrap_or(REQUIRED_REPLY_LIMIT + thinking));
        let asked =
            asked.map(|asked| policy.max_tokens.map_or(asked, |most| asked.min(most))).or(required);
        let window = policy.window.as_ref().map(|window| window.value);
        let share = window.map_or(0, |window| (window / 4 + thinking).min(window / 2));
        let reserve = asked.or(policy.max_tokens).unwrap_or(usize::MAX).min(share);
        Self { window, reserve, asked, calibration: Calibration::default() }
    }

    pub(super) fn calibrated(self, calibration: Calibration) -> Self {
        Self { calibration, ..self }
    }

    /// The most that the prompt may take.
    pub(super) fn prompt(self) -> usize {
        self.window.map_or(usize::MAX, |window| self.calibration.ours(window - self.reserve))
    }

    /// What the reply has however long the prompt grows. A thinking budget that changed from turn
    /// to turn would cost the provider's cache.
    pub(super) fn sure_reply(self) -> usize {
        self.window.map_or(self.asked.unwrap_or(usize::MAX), |_| self.reserve)
    }

    /// One part in `parts` of the window.
    pub(super) fn share(self, parts: usize) -> usize {
        self.calibration.ours(self.window.unwrap_or(NOMINAL_WINDOW)) / parts
    }

    /// The limit to send with a prompt of `tokens`, as the provider counts them.
    pub(super) fn reply_limit(self, tokens: usize) -> Option<usize> {
        self.asked.map(|asked| {
            self.window.map_or(asked, |window| asked.min(window.saturating_sub(tokens)))
        })
    }
}
