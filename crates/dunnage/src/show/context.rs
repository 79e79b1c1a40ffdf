//! What one request holds, for `debug context` and `/context`.

use dunnage_core::report::{Decision, Kind, Outcome, Report};
use dunnage_engine::config::Alias;

use super::{accuracy, bar, counted, number, prompt_cost, sent, tokens};

/// A list of names stops after this many. `--json` has them all.
const MOST_NAMES: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Each file, and the names of the tools and skills.
    List,
    /// Every decision, with its reason.
    Detail,
}

pub(crate) fn overview(alias: &Alias, report: &Report, depth: Depth) -> String {
    let profile =
        alias.profile.as_ref().map_or("undefined (using defaults)".to_owned(), ToString::to_string);
    let mut lines = vec![
        format!("=== Context Injection for '{}' ===", alias.name),
        format!("Provider: {}", alias.provider),
        format!("Model: {}", report.model),
        format!("Context Profile: {profile}"),
        format!("\nWorkspace Files ({}):", sent(report, Kind::File).len()),
    ];
    for file in report
        .of_kind(Kind::File)
        .filter(|file| depth == Depth::Detail || file.outcome != Outcome::Excluded)
    {
        lines.extend(file_lines(report, file, "loaded, "));
    }
    for (title, kind) in [
        ("Tools", Kind::Tool),
        ("Skills", Kind::Skill),
        ("Instructions", Kind::Instructions),
        ("Recalled", Kind::Memory),
    ] {
        let decisions: Vec<&Decision> = report.of_kind(kind).collect();
        if matches!(kind, Kind::Tool | Kind::Skill)
            || decisions.iter().any(|decision| {
                decision.outcome != Outcome::Added || kind == Kind::Memory || depth == Depth::Detail
            })
        {
            lines.push(format!("\n{title} ({}):", sent(report, kind).len()));
            match depth {
                Depth::List => lines.extend(by_outcome(&decisions)),
                Depth::Detail => lines.extend(decisions.into_iter().map(detail)),
            }
        }
    }
    lines.extend(history(report, depth));
    lines.push(format!("\nEstimated System Prompt: {}", tokens(report.fixed_tokens)));
    lines.push(format!("Request: {} ({})", tokens(report.tokens), accuracy(report)));
    lines.push(match (report.window, &report.window_source) {
        (Some(window), Some(source)) => format!(
            "Window: {} ({source}), {} free",
            tokens(window),
            number(window - report.tokens)
        ),
        _ => "Window: unknown, so nothing is cut to fit (set contextWindow)".to_owned(),
    });
    lines.extend(bar::window(report));
    lines.extend(
        prompt_cost(alias, report.tokens).map(|cost| format!("Cost: {cost}, before the reply")),
    );
    lines.push(format!("Agent Profile: {}", report.agent_profile));
    lines.push("---".to_owned());
    lines.join("\n")
}

pub(crate) fn loaded_files(report: &Report) -> String {
    let mut files: Vec<&Decision> = report.of_kind(Kind::File).collect();
    files.sort_by_key(|file| !file.outcome.is_sent());
    let lines = files.into_iter().flat_map(|file| file_lines(report, file, ""));
    let title = format!("=== Loaded Workspace Files for '{}' ===", report.alias);
    [title].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}

fn file_lines(report: &Report, file: &Decision, loaded: &str) -> Vec<String> {
    let Decision { name, reason, tokens_before, tokens_after, .. } = file;
    let mut lines = vec![match file.outcome {
        Outcome::Truncated => format!(
            "  ✓ {name} (TRUNCATED {reason}: {} of {})",
            number(*tokens_after),
            tokens(*tokens_before)
        ),
        Outcome::Omitted => {
            format!("  ✗ {name} (TRUNCATED {reason}: none of {})", tokens(*tokens_before))
        }
        Outcome::Deferred => format!("  ✗ {name} (deferred: {reason})"),
        Outcome::Missing => format!("  ✗ {name} (not found)"),
        Outcome::Excluded if reason.ends_with("workspaceFiles") => format!("  ✗ {name} (excluded)"),
        Outcome::Excluded => format!("  ✗ {name} (excluded: {reason})"),
        _ => format!("  ✓ {name} ({loaded}{})", tokens(*tokens_after)),
    }];
    let sections = |test: fn(Outcome) -> bool| -> Vec<&str> {
        report
            .sections_of(name)
            .filter(|(_, section)| test(section.outcome))
            .map(|(name, _)| name)
            .collect()
    };
    let is_selection = !sections(|outcome| outcome == Outcome::Excluded).is_empty();
    let groups = [
        (
            "sections",
            sections(|outcome| outcome == Outcome::Included)
                .into_iter()
                .filter(|_| is_selection)
                .collect(),
        ),
        ("only the rules of", sections(|outcome| outcome == Outcome::Truncated)),
        ("left out", sections(|outcome| matches!(outcome, Outcome::Named | Outcome::Omitted))),
    ];
    let groups = groups.into_iter().filter(|(_, names)| !names.is_empty());
    lines.extend(groups.map(|(label, names)| format!("      {label}: {}", some_of(&names, "; "))));
    lines
}

/// A line for each outcome and reason, in the order that they first come.
fn by_outcome(decisions: &[&Decision]) -> Vec<String> {
    let is_by_profile = |decision: &&Decision| {
        decision.outcome == Outcome::Excluded && decision.reason.ends_with("= false")
    };
    if decisions.iter().any(is_by_profile)
        && decisions.iter().all(|decision| decision.outcome == Outcome::Excluded)
    {
        return vec!["  ✗ Excluded by contextProfile".to_owned()];
    }
    let mut groups: indexmap::IndexMap<_, Vec<&Decision>> = indexmap::IndexMap::new();
    for decision in decisions {
        groups.entry((decision.outcome, &decision.reason)).or_default().push(decision);
    }
    groups.sort_by_cached_key(|(outcome, _), _| !outcome.is_sent());
    let line = |((outcome, reason), group): ((Outcome, _), Vec<&Decision>)| {
        let names =
            some_of(&group.iter().map(|decision| decision.name.as_str()).collect::<Vec<_>>(), ", ");
        let size = tokens(group.iter().map(|decision| decision.tokens_after).sum());
        match outcome {
            Outcome::Included => format!("  ✓ {names} ({size})"),
            _ if outcome.is_sent() => format!("  ✓ {names} ({outcome}, {size}: {reason})"),
            _ => format!("  ✗ {names} ({outcome}: {reason})"),
        }
    };
    let lines: Vec<String> = groups.into_iter().map(line).collect();
    if lines.is_empty() { vec!["  none".to_owned()] } else { lines }
}

fn detail(decision: &Decision) -> String {
    let Decision { name, outcome, reason, tokens_before, tokens_after, .. } = decision;
    let mark = if outcome.is_sent() { '✓' } else { '✗' };
    format!(
        "  {mark} {name} ({outcome}, {} → {}: {reason})",
        number(*tokens_before),
        tokens(*tokens_after)
    )
}

fn history(report: &Report, depth: Depth) -> Vec<String> {
    let messages: Vec<&Decision> = report.of_kind(Kind::Message).collect();
    if messages.len() <= 1 && depth == Depth::List {
        return Vec::new();
    }
    let started =
        report.epoch.started.map(|cause| format!(", begun now: {cause}")).unwrap_or_default();
    let mut lines = vec![format!("\nHistory (epoch {}{started}):", report.epoch.number)];
    if depth == Depth::Detail {
        lines.extend(messages.into_iter().map(detail));
        return lines;
    }
    let mut totals: indexmap::IndexMap<Outcome, (usize, usize)> = indexmap::IndexMap::new();
    for message in messages {
        let (count, size) = totals.entry(message.outcome).or_default();
        (*count, *size) = (*count + 1, *size + message.tokens_after);
    }
    lines.extend(totals.into_iter().map(|(outcome, (count, size))| match outcome {
        Outcome::Added => format!("  ✓ a recap of what was folded ({})", tokens(size)),
        _ if outcome.is_sent() => {
            format!("  ✓ {} {outcome} ({})", counted(count, "message", "messages"), tokens(size))
        }
        _ => format!("  ✗ {} {outcome}", counted(count, "message", "messages")),
    }));
    lines
}

fn some_of(names: &[&str], separator: &str) -> String {
    match names.split_at_checked(MOST_NAMES) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(separator), number(rest.len()))
        }
        _ => names.join(separator),
    }
}
