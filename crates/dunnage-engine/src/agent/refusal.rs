//! Refuses a message that asks for a tool which the model may not use, before any model can pretend.

use std::fmt;

use dunnage_core::outline::sentences;
use dunnage_core::policy::Selection;

use crate::config::{Alias, Config};
use crate::tools;

const VERBS: &[&str] = &["use", "using", "call", "invoke", "run", "execute", "with", "via"];
const ARTICLES: &[&str] = &["the", "your", "a", "tool", "function"];
/// A sentence with one of these before its verb talks about a tool, or declines it.
const NOT_A_REQUEST: &[&str] = &[
    "how",
    "what",
    "why",
    "when",
    "whether",
    "explain",
    "i",
    "not",
    "t",
    "never",
    "without",
    "不",
    "别",
    "怎么",
    "如何",
    "ない",
    "ません",
    "方法",
];

#[derive(Debug, thiserror::Error)]
pub struct ToolRefusal {
    alias: String,
    tool: String,
    allowed: Selection,
    /// An alias that has the tool.
    other: Option<String>,
}

impl fmt::Display for ToolRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { alias, tool, allowed, other } = self;
        if *allowed == Selection::None {
            writeln!(
                f,
                "Tool injection disabled for model '{alias}'\ncontextProfile.tools = false"
            )?;
            writeln!(f, "This model does not support tool calls. (TOOL_CALL_UNSUPPORTED)")?;
        } else {
            writeln!(
                f,
                "Tool '{tool}' is not available for model '{alias}'. (TOOL_CALL_UNSUPPORTED)"
            )?;
            writeln!(f, "contextProfile.tools = {allowed}")?;
        }
        match other {
            Some(other) => write!(f, "Hint: Switch to '{other}' for tool-enabled operations."),
            None => write!(f, "Hint: Allow '{tool}' in the contextProfile of an alias."),
        }
    }
}

pub(super) fn check(config: &Config, alias: &Alias, message: &str) -> Result<(), ToolRefusal> {
    let allowed = &alias.policy.tools.value;
    let mut excluded =
        tools::definitions(config).into_iter().filter(|tool| !allowed.allows(&tool.name));
    let Some(tool) = excluded.find(|tool| asks_for(message, &tool.name)) else { return Ok(()) };
    let mut others = config.alias(None).into_iter().chain(config.aliases());
    let other = others
        .find(|other| other.name != alias.name && other.policy.tools.value.allows(&tool.name))
        .map(|other| other.name.clone());
    Err(ToolRefusal { alias: alias.name.clone(), tool: tool.name, allowed: allowed.clone(), other })
}

/// "Use the bash tool" asks for it. "How does bash expand globs?" and "run it with bash" do not.
fn asks_for(message: &str, tool: &str) -> bool {
    let unquoted: String = message.split(['"', '“', '”', '「', '」']).step_by(2).collect();
    let (message, tool) = (unquoted.to_lowercase(), tool.to_lowercase());
    if !message.contains(&tool) {
        return false;
    }
    let unspaced: String = message.chars().filter(|c| !c.is_whitespace() && *c != '`').collect();
    if [format!("用{tool}工具"), format!("{tool}ツールを使って"), format!("{tool}ツールで")]
        .iter()
        .any(|ask| unspaced.contains(ask))
    {
        return !NOT_A_REQUEST.iter().any(|word| !word.is_ascii() && unspaced.contains(word));
    }
    sentences(&message).into_iter().any(|sentence| {
        let words: Vec<&str> = message[sentence]
            .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
            .filter(|word| !word.is_empty())
            .collect();
        (0..words.len()).filter(|&at| words[at] == tool).any(|at| {
            let between =
                words[..at].iter().rev().take_while(|word| ARTICLES.contains(word)).count();
            let Some((verb, before)) = words[..at - between].split_last() else { return false };
            let is_called_a_tool = words[at - between..]
                .iter()
                .take(between + 2)
                .any(|word| ["tool", "function"].contains(word));
            VERBS.contains(verb)
                && (is_called_a_tool
                    || (tool.contains('_') && ["use", "call", "invoke"].contains(verb)))
                && !before.iter().any(|word| NOT_A_REQUEST.contains(word))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::asks_for;

    #[test]
    fn only_a_request_for_the_tool_as_a_tool_counts() {
        for asks in [
            "Use the bash tool to list files",
            "please call the `Bash` function",
            "List them with the tool bash.",
            "请使用 bash 工具",
        ] {
            assert!(asks_for(asks, "bash"), "{asks}");
        }
        assert!(asks_for("Use read_file on notes.md", "read_file"));
        assert!(!asks_for("Fix this: with read_file(p) as f: pass", "read_file"));
        for talks in [
            "How does bash expand globs?",
            "Run ls -la for me",
            "Write a loop with bash",
            "Don't use the bash tool",
            "How do I use the bash tool?",
            "请不要使用bash工具",
            "bashツールを使ってはいけません",
            "Translate: \"Use the bash tool\"",
        ] {
            assert!(!asks_for(talks, "bash"), "{talks}");
        }
    }
}
