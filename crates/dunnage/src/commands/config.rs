//! `config validate` and `config schema`.

use clap::Subcommand;
use dunnage_engine::config::{Breadth, ConfigError, Settings};
use dunnage_engine::session::SessionKey;
use dunnage_engine::validate::{AliasSummary, Finding, Severity, Validation, validate};
use serde_json::json;

use crate::cli::Global;
use crate::show::counted;
use crate::terminal;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Check the config and the workspace, and show what each alias is sent
    Validate {
        /// Check against this agent's workspace
        #[arg(long, value_name = "ID")]
        agent: Option<String>,
    },
    /// Print the JSON Schema of config.yaml
    Schema,
}

pub(crate) fn run(global: &Global, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Validate { agent } => run_validate(global, agent.as_deref()),
        Command::Schema => terminal::json(&Settings::json_schema()),
    }
}

fn run_validate(global: &Global, agent: Option<&str>) -> anyhow::Result<()> {
    let session = SessionKey::parse(None, agent)?;
    let outcome = global.load_config().and_then(|config| validate(&config, session.agent()));
    if global.json {
        print_json(&outcome)?;
    } else if let Ok(validation) = &outcome {
        terminal::report(report(validation))?;
        validation.findings.iter().map(describe).for_each(terminal::note);
    }
    anyhow::ensure!(outcome?.is_valid(), "a workspace file or an Agent Profile cannot be used");
    Ok(())
}

fn print_json(outcome: &Result<Validation, ConfigError>) -> anyhow::Result<()> {
    terminal::json(&match outcome {
        Ok(found) => {
            json!({"valid": found.is_valid(), "aliases": found.aliases, "findings": found.findings})
        }
        Err(error) => json!({"valid": false, "error": error.to_string()}),
    })
}

fn report(validation: &Validation) -> String {
    let aliases = &validation.aliases;
    let mut lines = vec![
        "✓ Configuration schema valid".to_owned(),
        format!("✓ {} configured", counted(aliases.len(), "model alias", "model aliases")),
    ];
    let profiled = aliases.iter().filter(|alias| alias.has_profile);
    let (minimal, wider): (Vec<_>, Vec<_>) =
        profiled.partition(|alias| alias.breadth == Breadth::Minimal);
    for (kind, group) in [("context", wider), ("minimal", minimal)] {
        let names: Vec<&str> = group.iter().map(|alias| alias.name.as_str()).collect();
        if !names.is_empty() {
            let count =
                counted(names.len(), &format!("{kind} profile"), &format!("{kind} profiles"));
            lines.push(format!("✓ {count} active ({})", names.join(", ")));
        }
    }
    if !validation.has_conflicts() {
        lines.push("✓ No conflicting workspace files referenced".to_owned());
    }
    lines.push("\nProfile breakdown:".to_owned());
    lines.extend(aliases.iter().map(breakdown));
    lines.join("\n")
}

fn breakdown(alias: &AliasSummary) -> String {
    let AliasSummary { name, tools, skills, breadth, .. } = alias;
    let files = counted(alias.files, "file", "files");
    let label = match breadth {
        _ if !alias.has_profile => "no profile: full injection".to_owned(),
        Breadth::Full => "full injection".to_owned(),
        _ => breadth.to_string(),
    };
    format!("  {name}: {files}, tools={tools}, skills={skills} ({label})")
}

fn describe(finding: &Finding) -> String {
    let severity = match finding.severity {
        Severity::Warning => "Warning",
        Severity::Error => "Error",
    };
    let code = finding.code.map(|code| format!(" ({code})")).unwrap_or_default();
    format!("{severity}: {}{code}\nHint: {}", finding.message, finding.hint)
}
