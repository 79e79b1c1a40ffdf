//! What is known of a model without being told.

use super::alias::TokenizerSpec;

const CATALOGUE: &str = include_str!("catalogue.txt");

#[derive(Debug, PartialEq)]
pub(super) struct Facts {
    pub(super) window: usize,
    pub(super) max_tokens: usize,
    /// Only ever one that is built in, so that no entry causes a download.
    pub(super) tokenizer: Option<TokenizerSpec>,
}

/// Finds a model under a router's prefix (`openai/`) and under the date of a snapshot too.
pub(super) fn look_up(model: &str) -> Option<Facts> {
    let name = model.rsplit('/').next()?.split([':', '@']).next()?.to_lowercase();
    let is_date = |suffix: &str| {
        suffix.split('-').next().is_some_and(|first| first.len() >= 4)
            && suffix.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
    };
    let mut splits = name.match_indices('-').map(|(at, _)| (&name[..at], &name[at + 1..]));
    let undated = splits.find(|(_, suffix)| *suffix == "latest" || is_date(suffix));
    entry(&name).or_else(|| entry(undated?.0))
}

fn entry(name: &str) -> Option<Facts> {
    // Routers write `claude-sonnet-4.5` for `claude-sonnet-4-5`.
    let name = name.replace('.', "-");
    CATALOGUE.lines().find_map(|line| {
        let mut columns = line.split_whitespace();
        let facts = Facts {
            window: columns.next()?.parse().ok()?,
            max_tokens: columns.next()?.parse().ok()?,
            tokenizer: TokenizerSpec::built_in(columns.next()?),
        };
        columns.any(|model| model.replace('.', "-") == name).then_some(facts)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snapshots_and_routed_names_are_found_but_lookalikes_are_not() {
        let limits = |model| look_up(model).map(|facts| (facts.window, facts.max_tokens));
        assert_eq!(limits("gpt-4-0613"), Some((8_192, 4_096)));
        assert_eq!(limits("gpt-4o-2024-05-13"), Some((128_000, 4_096)));
        assert_eq!(limits("openai/GPT-4o-2024-08-06"), Some((128_000, 16_384)));
        assert_eq!(limits("claude-opus-4-5-20251101"), Some((200_000, 64_000)));
        assert_eq!(limits("anthropic/claude-sonnet-4.5:beta"), Some((200_000, 64_000)));
        assert_eq!(limits("gpt-5-chat-latest"), Some((128_000, 16_384)));
        assert_eq!(limits("gpt-4-distill-1b"), None);
        assert_eq!(limits("gpt-5-9"), None);
    }
}
