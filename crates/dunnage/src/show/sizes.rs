//! The size of a prompt before and after the fit, for `analyze-prompt-size`.

use comfy_table::{Table, TableComponent, presets};
use dunnage_core::report::{Decision, Kind, Outcome, Report};
use dunnage_engine::config::Alias;

use super::{accuracy, counted, number, prompt_cost, sent, tokens};

/// What the instructions, skills and tools would take with no profile, limit or fit.
fn before(report: &Report) -> usize {
    report.fixed_tokens + report.tokens_before - report.tokens
}

fn cost(alias: &Alias, report: &Report) -> Option<String> {
    let (then, now) =
        (prompt_cost(alias, before(report))?, prompt_cost(alias, report.fixed_tokens)?);
    Some(format!("Prompt cost per request ({}): {now}, from {then}", alias.name))
}

pub(crate) fn one(alias: &Alias, report: &Report) -> String {
    let window = report.window.map_or("unknown".to_owned(), tokens);
    let all = |kind| report.of_kind(kind).filter(|decision| decision.tokens_before > 0).collect();
    [
        format!("Model '{}' context window: {window}", report.model),
        format!("Counts: {}", accuracy(report)),
        "\nBefore (everything injected):".to_owned(),
        stage(report, before(report), all, |decision| decision.tokens_before),
        "\nAfter (contextProfile and fit):".to_owned(),
        stage(
            report,
            report.fixed_tokens,
            |kind| sent(report, kind),
            |decision| decision.tokens_after,
        ),
    ]
    .into_iter()
    .chain(cost(alias, report))
    .collect::<Vec<_>>()
    .join("\n")
}

fn stage<'r>(
    report: &Report,
    size: usize,
    of: impl Fn(Kind) -> Vec<&'r Decision>,
    tokens_of: fn(&Decision) -> usize,
) -> String {
    let file = |file: &Decision| {
        let is_cut = file.outcome == Outcome::Truncated && tokens_of(file) != file.tokens_before;
        format!("{}{}", file.name, if is_cut { " (TRUNCATED)" } else { "" })
    };
    let files: Vec<String> = of(Kind::File).into_iter().map(file).collect();
    let total = |kind, one, many| {
        let decisions = of(kind);
        format!(
            "{} ({})",
            counted(decisions.len(), one, many),
            tokens(decisions.into_iter().map(tokens_of).sum())
        )
    };
    let overflows = report.window.is_some_and(|window| size > window);
    let memory = match report.window {
        Some(window) if overflows => format!("-{} (OVERFLOW)", tokens(size - window)),
        Some(window) => tokens(window - size),
        None => "unknown".to_owned(),
    };
    [
        format!(
            "{}Estimated system prompt size: {}",
            if overflows { "Warning: " } else { "" },
            tokens(size)
        ),
        format!(
            "Workspace files injected: {}",
            if files.is_empty() { "none".to_owned() } else { files.join(", ") }
        ),
        format!("Tools injected: {}", total(Kind::Tool, "tool", "tools")),
        format!("Skills injected: {}", total(Kind::Skill, "skill", "skills")),
        format!("Effective working memory: {memory}"),
    ]
    .join("\n")
}

pub(crate) fn all(reports: &[(&Alias, Report)]) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::ASCII_MARKDOWN)
        .remove_style(TableComponent::LeftBorder)
        .remove_style(TableComponent::RightBorder);
    table
        .remove_style(TableComponent::LeftHeaderIntersection)
        .remove_style(TableComponent::RightHeaderIntersection);
    table.set_header([
        "Model",
        "Context Profile",
        "Files",
        "Tools",
        "Skills",
        "Est. Tokens",
        "Before",
        "Window",
    ]);
    table.column_iter_mut().take(1).for_each(|column| _ = column.set_padding((0, 1)));
    for (alias, report) in reports {
        let [files, tools, skills] =
            [Kind::File, Kind::Tool, Kind::Skill].map(|kind| number(sent(report, kind).len()));
        let profile = if alias.profile.is_some() {
            alias.breadth().to_string()
        } else {
            "none (full)".to_owned()
        };
        let window = report.window.map_or("unknown".to_owned(), number);
        table.add_row([
            alias.name.clone(),
            profile,
            files,
            tools,
            skills,
            number(report.fixed_tokens),
            number(before(report)),
            window,
        ]);
    }

    let saved = |report: &Report| before(report) - report.fixed_tokens;
    let total = reports.iter().map(|(_, report)| saved(report)).sum();
    let mut lines = vec![
        table.trim_fmt(),
        format!("\nTotal potential savings: {} across all models", tokens(total)),
    ];
    let minimal: Vec<_> = reports.iter().filter(|(alias, _)| alias.policy.is_chat_only()).collect();
    if !minimal.is_empty() {
        let names: Vec<&str> = minimal.iter().map(|(alias, _)| alias.name.as_str()).collect();
        let sum = |of: &dyn Fn(&Report) -> usize| {
            minimal.iter().map(|(_, report)| of(report)).sum::<usize>()
        };
        let (each, percent) =
            (sum(&saved) / minimal.len(), sum(&saved) * 100 / sum(&before).max(1));
        lines.push(format!(
            "Savings per request ({}): ~{} ({percent}% reduction)",
            names.join("/"),
            tokens(each)
        ));
    }
    lines.extend(reports.iter().filter_map(|(alias, report)| cost(alias, report)));
    let estimated = reports.iter().filter(|(_, report)| !report.exact);
    lines
        .extend(estimated.map(|(alias, report)| {
            format!("The count for {} is {}", alias.name, accuracy(report))
        }));
    lines.join("\n")
}
