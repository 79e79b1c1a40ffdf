//! Thinking budgets, and the reasoning efforts that they stand for.

use serde_json::{Value, json};

use crate::json::Fields;
use crate::request::{Message, Part, Role};
use crate::wire::Dialect::Anthropic;

/// The least budget that Anthropic takes.
const MIN_BUDGET: usize = 1024;

const BUDGETS: [(&str, usize); 5] =
    [("minimal", 1024), ("low", 2048), ("medium", 8192), ("high", 16384), ("xhigh", 32768)];

/// `thinking` for one of OpenAI's efforts.
pub(crate) fn thinking_for(effort: &str) -> Option<Value> {
    if effort == "none" {
        return Some(json!({"type": "disabled"}));
    }
    let budget = budget_for(effort);
    (budget > 0).then(|| json!({"type": "enabled", "budget_tokens": budget}))
}

/// The tokens that an effort stands for.
pub(crate) fn budget_for(effort: &str) -> usize {
    BUDGETS.iter().find(|(name, _)| *name == effort).map_or(0, |(_, budget)| *budget)
}

/// The largest budget that leaves a quarter of the reply for the answer, if any budget has room.
pub(crate) fn most_budget(limit: usize) -> Option<usize> {
    (limit > MIN_BUDGET).then(|| MIN_BUDGET.max(limit - limit / 4))
}

/// One of the three efforts that every reasoning model of OpenAI's takes.
pub(crate) fn effort_for(budget: u64) -> &'static str {
    match budget {
        ..4096 => "low",
        4096..16384 => "medium",
        _ => "high",
    }
}

/// A budget must be under the reply limit. One that is not gets three quarters of it, so that an
/// answer can follow; where even the least budget has no room, thinking is off.
pub(crate) fn bound_thinking(fields: &mut Fields, reply_limit: Option<usize>) {
    let (Some(limit), Some(json)) = (reply_limit, fields.get_mut("thinking")) else { return };
    let Ok(mut thinking) = json.parse::<Value>() else { return };
    if thinking["budget_tokens"].as_u64().is_none_or(|budget| budget < limit as u64) {
        return;
    }
    if let Some(budget) = most_budget(limit) {
        thinking["budget_tokens"] = budget.into();
        *json = thinking.into();
    } else {
        fields.shift_remove("thinking");
    }
}

/// Thinking cannot be on in a tool loop whose signed blocks are gone, as they are when the client's
/// dialect has no place for them.
pub(crate) fn resumes_without_thinking(messages: &[Message]) -> bool {
    let is_signed = |part: &Part| matches!(part, Part::Reasoning(reasoning) if Anthropic.own(reasoning.source.as_ref()).is_some());
    let mut contents = messages.iter().rev().map(Message::content);
    let last = contents.find(|content| content.role == Role::Assistant);
    last.is_some_and(|last| last.calls().next().is_some() && !last.parts.iter().any(is_signed))
}
