//! What a SKILL.md says about itself. Many real ones are not valid YAML, or have no front matter.

use serde_json::Value;

use crate::syntax::Syntax;

/// Front matter may follow a few lines of comment, or of debris from an upload.
const LINES_BEFORE: usize = 10;
const LONGEST_NAME: usize = 100;
const LONGEST_DESCRIPTION: usize = 1_024;

/// The keys under `metadata` that hold gates, one for each name that OpenClaw has had.
const GATE_KEYS: [&str; 4] = ["openclaw", "clawdbot", "clawdis", "moltbot"];

#[derive(Debug, Default)]
pub(super) struct Manifest {
    pub(super) name: Option<String>,
    pub(super) description: Option<String>,
    /// `disable-model-invocation`
    pub(super) for_user_only: bool,
    /// `metadata.openclaw`, or its like.
    pub(super) gates: Value,
}

impl Manifest {
    pub(super) fn parse(text: &str) -> Self {
        let lines: Vec<&str> = text.lines().collect();
        let (fields, body) = split(&lines).unwrap_or((Vec::new(), &lines));
        let field = |key: &str| fields.iter().find(|field| field.key.eq_ignore_ascii_case(key));
        let words = |key, most| one_line(&field(key)?.text(), most);
        let metadata = field("metadata").map_or(Value::Null, Field::structure);
        let gates = GATE_KEYS.iter().find_map(|key| metadata.get(key));
        Self {
            name: words("name", LONGEST_NAME),
            description: words("description", LONGEST_DESCRIPTION)
                .or_else(|| one_line(&opening(body), LONGEST_DESCRIPTION)),
            for_user_only: field("disable-model-invocation")
                .is_some_and(|field| field.text().eq_ignore_ascii_case("true")),
            gates: gates.cloned().unwrap_or_default(),
        }
    }
}

/// One top-level key. Each is parsed by itself, so that a fault in one costs no other.
struct Field<'a> {
    key: &'a str,
    /// From the colon to the next key.
    written: String,
}

impl Field<'_> {
    fn yaml(&self) -> Option<Value> {
        let document = Syntax::Yaml.parse(&format!("value: {}", self.written)).ok()?;
        document.get("value").cloned()
    }

    fn text(&self) -> String {
        match self.yaml() {
            Some(Value::String(text)) => text,
            Some(Value::Null) => String::new(),
            Some(Value::Bool(flag)) => flag.to_string(),
            _ => {
                let text = self.written.trim().trim_start_matches(['|', '>', '-']);
                let unquoted = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
                unquoted('"').or_else(|| unquoted('\'')).unwrap_or(text).to_owned()
            }
        }
    }

    /// OpenClaw reads `metadata` as JSON5, which is not always YAML.
    fn structure(&self) -> Value {
        let json = |text: &str| Syntax::Json5.parse(text).ok();
        (json(&self.written).filter(Value::is_object))
            .or_else(|| self.yaml().filter(Value::is_object))
            .or_else(|| json(&self.text()))
            .unwrap_or_default()
    }
}

fn split<'a>(lines: &'a [&'a str]) -> Option<(Vec<Field<'a>>, &'a [&'a str])> {
    let is_fence = |line: &&str| line.trim_end() == "---" || line.trim_end() == "...";
    let open = lines.iter().take(LINES_BEFORE).position(|line| line.trim() == "---")?;
    let rest = &lines[open + 1..];
    // Front matter that is never closed ends where the Markdown plainly begins.
    let starts_body = |pair: &[&str]| pair[0].trim().is_empty() && pair[1].starts_with('#');
    let close = rest.iter().position(is_fence).or_else(|| rest.windows(2).position(starts_body));
    let (block, body) = rest.split_at(close.unwrap_or(rest.len()));
    let fields = fields(block);
    let is_at_top = lines[..open].iter().all(|line| line.trim().is_empty());
    let has_name = fields.iter().any(|field| field.key.eq_ignore_ascii_case("name"));
    (is_at_top && !fields.is_empty() || has_name).then_some((fields, body))
}

fn fields<'a>(block: &[&'a str]) -> Vec<Field<'a>> {
    let is_content = |line: &&&str| !line.trim().is_empty() && !line.trim().starts_with('#');
    let margin = block
        .iter()
        .find(is_content)
        .map_or("", |line| line.strip_suffix(line.trim_start()).unwrap_or_default());
    let mut fields: Vec<Field<'_>> = Vec::new();
    for line in block.iter().map(|line| line.strip_prefix(margin).unwrap_or(line)) {
        let entry = line.split_once([':', '：']).and_then(|(key, value)| {
            let key = key.trim_end().trim_matches(['"', '\'']);
            let is_key = key.starts_with(|c: char| c.is_ascii_alphabetic())
                && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
            is_key.then(|| Field { key, written: value.to_owned() })
        });
        match (entry, fields.last_mut()) {
            (Some(field), _) => fields.push(field),
            (None, Some(field)) if !line.starts_with('#') => {
                field.written.extend(["\n ", &line.replace('\t', "  ")]);
            }
            (None, _) => {}
        }
    }
    fields
}

/// The first paragraph of prose, or else the first heading.
fn opening(body: &[&str]) -> String {
    const NOT_PROSE: [&str; 6] = ["#", "<", "|", "```", "![", "[!["];
    let lines = || body.iter().map(|line| line.trim());
    let marked = lines().scan(false, |in_code, line| {
        *in_code ^= line.starts_with("```");
        let is_markup = *in_code || NOT_PROSE.iter().any(|start| line.starts_with(start));
        Some((line, !is_markup && line.contains(char::is_alphanumeric)))
    });
    let paragraph = marked.skip_while(|(_, prose)| !prose).take_while(|(_, prose)| *prose);
    let words: Vec<&str> = paragraph.map(|(line, _)| line.trim_start_matches("> ")).collect();
    match lines().find(|line| line.starts_with('#')) {
        Some(heading) if words.is_empty() => heading.trim_start_matches('#').to_owned(),
        _ => words.join(" "),
    }
}

fn one_line(text: &str, most_chars: usize) -> Option<String> {
    let mut line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = line.char_indices().nth(most_chars) {
        line.replace_range(end.., "…");
    }
    (!line.is_empty()).then_some(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loose_front_matter_reads_like_clean() {
        for text in [
            "---\nname: pdf\ndescription: \"Use when: a PDF\"\n---\nBody",
            "---\nname: pdf\ndescription: Use when: a PDF\n---\nBody",
            "\n--- \nName: 'pdf' # why\n# note\nDescription:Use when: a PDF\n---\nBody",
            "---\nname: pdf\ntags: [broken\ndescription: >\n\tUse when:\n\ta PDF\n...\nBody",
            "---\n  name: pdf\n  description:\n    Use when:\n    a PDF\n---\nBody",
            "<!-- generated -->\n---\n\"name\": pdf\ndescription: Use when: a PDF\n---\nBody",
            "---\nname: pdf\ndescription: Use when: a PDF\n\n# Never closed\n\nBody",
            "---\nname: pdf\n---\n# PDF\n\n```sh\nrun\n```\n\nUse when:\na PDF\n\nMore",
        ] {
            let manifest = Manifest::parse(text);
            assert_eq!(manifest.name.as_deref(), Some("pdf"), "{text}");
            assert_eq!(manifest.description.as_deref(), Some("Use when: a PDF"), "{text}");
        }
    }

    #[test]
    fn a_rule_in_the_body_is_not_front_matter() {
        let manifest = Manifest::parse("# Notes\n\nTakes notes.\n\n---\nUsage: note\n---\n");
        assert_eq!(manifest.description.as_deref(), Some("Takes notes."));
    }

    #[test]
    fn gates_are_read_in_yaml_and_json5_under_any_of_their_names() {
        for metadata in [
            "\n  openclaw:\n    requires:\n      bins:\n      - jq",
            " {\"clawdbot\":{\"requires\":{\"bins\":[\"jq\"]}}}",
            " {\n  moltbot: {requires: {bins: ['jq',]}}, // note\n}",
            " '{\"clawdis\":{\"requires\":{\"bins\":[\"jq\"]}}}'",
        ] {
            let manifest =
                Manifest::parse(&format!("---\ndescription: a: b\nmetadata:{metadata}\n---"));
            assert_eq!(manifest.gates["requires"]["bins"][0], "jq", "{metadata}");
        }
    }
}
