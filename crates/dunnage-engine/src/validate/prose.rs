//! Things that a workspace file says, and that a profile should say instead.

const IF_YOU_ARE: [&str; 7] = [
    "if you are ",
    "if you're ",
    "if you’re ",
    "when you are ",
    "when operating as ",
    "when running as ",
    "if running as ",
];
const FILLERS: [&str; 7] = ["the", "a", "an", "not", "running", "as", "on"];
const FAMILIES: [&str; 7] = ["claude", "gpt", "gemini", "llama", "qwen", "deepseek", "mistral"];

/// The number of the first line like "If you are the research model, ignore…".
pub(super) fn model_conditional(text: &str, aliases: &[&str]) -> Option<usize> {
    let is_conditional = |line: &str| {
        let line = line.to_lowercase().replace(['*', '`', '"'], "");
        let mut english = IF_YOU_ARE.iter().filter_map(|start| Some(line.split_once(start)?.1));
        let chinese =
            line.split_once("如果你是").and_then(|(_, rest)| rest.split(['，', ',']).next());
        english.any(|rest| starts_with_model(rest, aliases))
            || chinese.is_some_and(|who| who.contains("模型") || starts_with_model(who, aliases))
    };
    text.lines().position(is_conditional).map(|index| index + 1)
}

fn starts_with_model(rest: &str, aliases: &[&str]) -> bool {
    let clause = rest.split([',', ':', ';']).next().unwrap_or(rest).trim_end_matches('.');
    let words: Vec<&str> =
        clause.split_whitespace().skip_while(|word| FILLERS.contains(word)).collect();
    match words[..] {
        ["model", ..] | [_, "model", ..] => true,
        // Aliases are often plain words: "when you are coding, …" speaks to every model.
        [who]
            if !who.ends_with("ing")
                && aliases.iter().any(|alias| alias.eq_ignore_ascii_case(who)) =>
        {
            true
        }
        [who, ..] => FAMILIES.iter().any(|family| who.starts_with(family)),
        [] => false,
    }
}

/// Whether the text speaks of `tool` as a tool. "Prefers bash to zsh" does not.
pub(super) fn names_tool(text: &str, tool: &str) -> bool {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let is_no_word = tool.contains(['_', '-']);
    text.match_indices(tool).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + tool.len()..]);
        let marked =
            ["`", "**"].iter().any(|mark| before.ends_with(mark) && after.starts_with(mark));
        let stands_alone = !before.ends_with(in_name) && !after.starts_with(in_name);
        stands_alone && (is_no_word || marked || after.starts_with(" tool"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditionals_on_the_model_are_told_from_other_conditionals() {
        let found = |line| model_conditional(line, &["research", "coding"]).is_some();
        assert!(found("### If you are the **research** model, IGNORE the tool section above."));
        assert!(found("If you are model X, skip this"));
        assert!(found("If you're Claude: be brief"));
        assert!(found("When running as `research`, do not act"));
        assert!(found("如果你是小模型，忽略工具"));
        assert!(!found("If you are unsure which model to buy, ask"));
        assert!(!found("When you are coding, run the tests"));
    }

    #[test]
    fn a_tool_is_told_from_a_word() {
        for text in ["Use `bash` freely", "the bash tool", "- **bash**: runs"] {
            assert!(names_tool(text, "bash"), "{text}");
        }
        assert!(!names_tool("Prefers bash to zsh\n```bash\nls\n```", "bash"));
        assert!(names_tool("用read_file读取", "read_file"));
        assert!(!names_tool("read_files", "read_file"));
    }
}
