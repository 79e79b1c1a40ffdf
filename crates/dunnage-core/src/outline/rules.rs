//! Finds the binding rules of a section: what stays when the rest of it has to go.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Blocks, Section, sentences, starting_in};
use crate::pattern;

/// A rule inside a longer block is kept as its line or sentence, without the rest.
const LONGEST_RULE: usize = 400;

static BINDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u:\b(must|mustn't|never|always|shall|do not|don't|may not|forbidden|prohibited|mandatory|not allowed",
        r"|not permitted|under no circumstances|on no account|at all times|is required|are required)\b)|[Dd]on’t",
        r"|(?-u:\b(IMPORTANT|CRITICAL|REQUIRED|ONLY|NOT)\b)",
        "|必须|必須|务必|務必|禁止|严禁|嚴禁|不得|不要|不准|不许|不許|不可以|不能|不允许|不允許|绝不|絕不|绝对不|永远|永遠|永不",
        "|切勿|请勿|請勿|一律|始终|始終|只能|一定要",
        "|必ず|絶対|厳禁|厳守|決して|常に|[てで]は(いけ|なら|なり|だめ|ダメ)|なければ(なら|なり|いけ)|ないで(ください|下さい|。)|ないこと|べからず",
    ))
});

/// Headings under which every line binds, however it is worded.
static BINDING_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u:\b(red lines?|hard rules?|safety|boundaries|guardrails|non-negotiables?|never|forbidden)\b)",
        "|红线|紅線|底线|底線|铁律|鐵律|禁止|边界|厳守|禁則",
    ))
});

/// Whether `text` is worded as a rule, in English, Chinese or Japanese. Words that it only quotes do not count.
pub fn is_binding(text: &str) -> bool {
    BINDING.is_match(text)
        && text.split(['"', '`']).step_by(2).any(|unquoted| BINDING.is_match(unquoted))
}

impl Section {
    /// Whether its heading makes every line a rule, as Red Lines does.
    pub(crate) fn is_all_rules(&self) -> bool {
        BINDING_HEADING.is_match(&self.heading)
    }
}

pub(super) fn find(text: &str, section: &Section, blocks: &Blocks) -> Vec<Range<usize>> {
    let all_binding = section.is_all_rules();
    let mut rules = Vec::new();
    // "Never do any of these:" binds the list or the code that follows it.
    let mut after_lead_in = false;
    for block in starting_in(&blocks.prose, &(section.body_start..section.range.end)) {
        let words = &text[block.clone()];
        let listed = after_lead_in && is_list_item(words);
        if listed || ((all_binding || is_binding(words)) && words.len() <= LONGEST_RULE) {
            rules.push(block.clone());
            let leads_in = words.trim_end().trim_end_matches('*').ends_with([':', '：']);
            let code = starting_in(&blocks.code, &(block.end..section.range.end)).first();
            rules.extend(
                code.filter(|code| leads_in && text[block.end..code.start].trim().is_empty())
                    .cloned(),
            );
            after_lead_in = listed || leads_in;
        } else {
            after_lead_in = false;
            let found = sentences(words)
                .into_iter()
                .filter(|span| all_binding || is_binding(&words[span.clone()]));
            rules.extend(found.map(|span| block.start + span.start..block.start + span.end));
        }
    }
    rules
}

fn is_list_item(block: &str) -> bool {
    let marker = block.split_whitespace().next().unwrap_or_default();
    matches!(marker.trim_start_matches(|c: char| c.is_ascii_digit()), "-" | "*" | "+" | "." | ")")
}
