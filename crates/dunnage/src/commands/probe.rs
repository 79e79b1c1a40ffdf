//! `probe`: what an endpoint really supports, and the config that says so.

use clap::Args;
use dunnage_core::wire::Quirk;
use dunnage_engine::config::{Alias, Compat};
use dunnage_engine::provider::{Findings, ToolSupport, probe};
use serde_json::json;

use crate::cli::Global;
use crate::{show, terminal};

#[derive(Debug, Args)]
pub(crate) struct ProbeArgs {
    /// The alias [default: the default alias]
    alias: Option<String>,
}

pub(crate) async fn run(global: &Global, args: ProbeArgs) -> anyhow::Result<()> {
    let engine = global.engine()?;
    let alias = engine.config().alias(args.alias.as_deref())?;
    terminal::note(format_args!("Probing '{}' ({})…", alias.name, alias.reference()));
    let found = probe(&engine, alias).await?;
    let config = config(alias, &found);
    if global.json {
        let mut report = json!(found);
        report["alias"] = json!(alias.name);
        report["systemRole"] = json!(!found.quirks.contains(&Quirk::NoSystemRole));
        report["sizeClass"] = json!(found.size_class().map(|class| class.to_string()));
        report["config"] = json!(config);
        return terminal::json(&report);
    }
    for (name, finding) in lines(alias, &found) {
        terminal::line(format_args!("{:<13}{finding}", format!("{name}:")))?;
    }
    Ok(terminal::line(format_args!(
        "\nThis is remembered until the next probe. To set it in config.yaml:\n\n{config}"
    ))?)
}

fn lines(alias: &Alias, found: &Findings) -> [(&'static str, String); 6] {
    let window = match (found.window, &alias.policy.window) {
        (Some(real), Some(set)) if real != set.value => {
            format!("{} ({} says {})", show::tokens(real), set.source, show::number(set.value))
        }
        (Some(real), _) => show::tokens(real),
        (None, _) => "unknown: the server does not say".to_owned(),
    };
    let tools = match found.tools {
        ToolSupport::Works => "yes",
        ToolSupport::Unused => "offered: the model is shown them, but made no call when asked to",
        ToolSupport::Ignored => "no: the server accepts tools, and ignores them",
        ToolSupport::Refused => "no: the server refuses tools",
    };
    let system = match found.quirks.contains(&Quirk::NoSystemRole) {
        true => "no: instructions go in the first user message",
        false => "yes",
    };
    let flags = flags(found);
    let tokenizer =
        found.tokenizer.as_deref().unwrap_or("unknown: counts are calibrated from usage");
    let size = found.parameters.zip(found.size_class());
    let size = size.map(|(count, class)| format!("{class}, {} parameters", parameters(count)));
    [
        ("Window", window),
        ("Tool calls", tools.to_owned()),
        ("System role", system.to_owned()),
        ("Strictness", if flags.is_empty() { "none found".to_owned() } else { flags }),
        ("Tokenizer", tokenizer.to_owned()),
        ("Size", size.unwrap_or_else(|| "unknown: the server does not say".to_owned())),
    ]
}

fn config(alias: &Alias, found: &Findings) -> String {
    let flags = flags(found);
    let settings = [
        Some(format!("provider: {}", quoted(&alias.provider))),
        Some(format!("model: {}", quoted(&alias.policy.model))),
        found.window.map(|window| format!("contextWindow: {window}")),
        found.tokenizer.as_ref().map(|name| format!("tokenizer: {}", quoted(name))),
        found.parameters.map(|count| format!("parameters: {}", parameters(count))),
        (!flags.is_empty()).then(|| format!("compat: {{{flags}}}")),
        found.tools.is_absent().then(|| "contextProfile: {tools: false}".to_owned()),
    ];
    let head = format!("models:\n  aliases:\n    {}:", quoted(&alias.name));
    settings.into_iter().flatten().fold(head, |config, setting| config + "\n      " + &setting)
}

fn flags(found: &Findings) -> String {
    Vec::from_iter(found.quirks.iter().copied().filter_map(Compat::declaring)).join(", ")
}

/// As a config takes it: `135M`, `8.0B`.
fn parameters(count: u64) -> String {
    match count as f64 {
        count if count < 1e9 => format!("{:.0}M", count / 1e6),
        count => format!("{:.1}B", count / 1e9),
    }
}

/// As YAML, in quotes unless it is a plain word.
fn quoted(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain { text.to_owned() } else { json!(text).to_string() }
}
