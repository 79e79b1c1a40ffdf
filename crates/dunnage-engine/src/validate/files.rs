//! The pitfalls in the workspace files of one alias.

use dunnage_core::policy::FileSelector;

use super::{FILE_NOT_FOUND, Finding, Severity, prose};
use crate::config::{Alias, Config, nearest};
use crate::workspace::{DEFAULT_FILES, File, Workspace};

const INSTRUCTIONS: &str = "AGENTS.md";

/// Adds to `findings`, and gives the number of files that the alias asks for.
pub(super) fn check(
    config: &Config,
    workspace: &Workspace,
    alias: &Alias,
    tools: &[&str],
    findings: &mut Vec<Finding>,
) -> usize {
    let listed = alias.policy.files.as_ref().map(|files| files.value.clone());
    let selectors = listed.clone().unwrap_or_else(|| DEFAULT_FILES.map(FileSelector::from).into());
    let mut by_file = indexmap::IndexMap::<String, Vec<&FileSelector>>::new();
    for selector in &selectors {
        by_file.entry(selector.file.to_lowercase()).or_default().push(selector);
    }
    let mut check = Check { config, alias, tools, findings };
    let (mut found, mut chars) = (0, 0);
    for selectors in by_file.values() {
        match workspace.file(&selectors[0].file) {
            Ok(Some(file)) => {
                found += 1;
                chars += check.file(&file, selectors);
            }
            Ok(None) if listed.is_some() => check.missing(workspace, &selectors[0].file),
            Ok(None) => {}
            Err(error) => check.findings.push(Finding {
                severity: Severity::Error,
                ..Finding::warning(
                    error.to_string(),
                    "Repair it, or leave it out of workspaceFiles",
                )
            }),
        }
    }
    check.total(chars);
    if !alias.policy.is_chat_only() && !by_file.contains_key(&INSTRUCTIONS.to_lowercase()) {
        check.warn(
            format!("'{}' has tools, but its workspaceFiles leave out {INSTRUCTIONS}", alias.name),
            format!("Add {INSTRUCTIONS}, which holds the instructions for using them"),
        );
    }
    if listed.is_some() { by_file.len() } else { found }
}

struct Check<'a> {
    config: &'a Config,
    alias: &'a Alias,
    tools: &'a [&'a str],
    findings: &'a mut Vec<Finding>,
}

impl Check<'_> {
    /// Gives the number of characters that the file adds to the prompt.
    fn file(&mut self, file: &File, selectors: &[&FileSelector]) -> usize {
        let parts: Vec<&str> = selectors.iter().filter_map(|one| self.select(file, one)).collect();
        let is_whole = selectors.iter().any(|selector| selector.section.is_none());
        let text = if is_whole { file.outline.text().to_owned() } else { parts.concat() };
        let (name, alias) = (&file.name, &self.alias.name);

        let aliases: Vec<&str> = self.config.aliases().iter().map(|alias| &*alias.name).collect();
        if let Some(line) = prose::model_conditional(file.outline.text(), &aliases) {
            self.warn(
                format!("{name}:{line} addresses one model (\"if you are…\"), but all of them read it"),
                "Remove the conditional, and choose each model's files and sections in its contextProfile",
            );
        }
        let is_hidden = |tool: &&&str| !self.alias.policy.tools.value.allows(tool);
        let hidden = self.tools.iter().filter(is_hidden);
        let named: Vec<&str> =
            hidden.filter(|tool| prose::names_tool(&text, tool)).copied().collect();
        if !named.is_empty() {
            self.warn(
                format!("{name} names tools that '{alias}' does not have: {}", named.join(", ")),
                "Allow them, or list only the sections that it needs, as \"FILE#Heading\"",
            );
        }
        let (chars, limit) = (text.chars().count(), self.alias.policy.file_limits.chars_each);
        if chars > limit {
            self.warn(
                format!("{name} has {chars} characters, over bootstrapMaxChars ({limit}), and will be TRUNCATED"),
                "Keep the rules there, and move reference material to memory/, which is searched when needed",
            );
        }
        chars.min(limit)
    }

    /// The section that a selector names, if it names one and that exists.
    fn select<'f>(&mut self, file: &'f File, selector: &FileSelector) -> Option<&'f str> {
        let (wanted, sections) = (selector.section.as_ref()?, file.outline.sections());
        if let Some(found) = file.outline.find(wanted) {
            return Some(file.outline.text_across(found));
        }
        let hint = match nearest(wanted, sections.iter().map(|section| &*section.heading)) {
            Some(heading) => format!("Did you mean '{}#{heading}'?", file.name),
            None => "Add the heading, or remove the entry from workspaceFiles".to_owned(),
        };
        let message = format!("Section '{wanted}' not found in {}", file.name);
        self.findings.push(Finding::warning(message, hint).coded(FILE_NOT_FOUND));
        None
    }

    fn missing(&mut self, workspace: &Workspace, name: &str) {
        let folder = workspace.root().join("");
        let message = format!("Workspace file '{name}' not found in {}", folder.display());
        let hint = "Create the file or remove from workspaceFiles list";
        self.findings.push(Finding::warning(message, hint).coded(FILE_NOT_FOUND));
    }

    fn total(&mut self, chars: usize) {
        let (alias, limit) = (&self.alias.name, self.alias.policy.file_limits.chars_total);
        if chars > limit {
            self.warn(
                format!("The files of '{alias}' have {chars} characters, over bootstrapTotalMaxChars ({limit}), and will be TRUNCATED"),
                "List fewer files, or move reference material to memory/",
            );
        }
    }

    fn warn(&mut self, message: String, hint: impl Into<String>) {
        self.findings.push(Finding::warning(message, hint));
    }
}
