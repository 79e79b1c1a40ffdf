//! Configs, workspaces and skills that people have published.

use std::path::{Path, PathBuf};

use dunnage_engine::config::Sources;
use dunnage_engine::validate::validate;
use dunnage_engine::workspace::{SkipReason, Workspace};

use crate::home::Home;

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(path)
}

#[test]
#[ignore = "needs ../shared"]
fn real_configs_load_with_their_aliases() {
    for (name, aliases, default) in
        [("aliases", 6, "opus"), ("pack", 2, "google/gemini-2.5-flash"), ("runbook", 4, "sonnet")]
    {
        let config = Some(data(&format!("configs/{name}.openclaw.json")));
        let config = Home::with(&[]).config_with(&Sources { config, workspace: None }, &[]);
        assert_eq!(
            (config.aliases().len(), &*config.alias(None).unwrap().name),
            (aliases, default)
        );
        assert!(validate(&config, "main").unwrap().is_valid());
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_workspaces_load_whole() {
    let home = Home::with(&[("config.yaml", "models: {aliases: {a: {model: openai/gpt-4o}}}")]);
    let team = data("workspaces/chinese-team/workspaces").read_dir().unwrap();
    let team = team.map(|agent| (agent.unwrap().path(), 0));
    for (folder, skill_count) in team.chain([(data("workspaces/english"), 14)]) {
        let config = home.config_with(&Sources { config: None, workspace: Some(folder) }, &[]);
        let workspace = Workspace::open(&config, "main").unwrap();
        assert_eq!(workspace.files(&config.aliases()[0].policy).unwrap().found.len(), 6);
        let skills = workspace.skills();
        assert_eq!(skills.usable.len() + skills.skipped.len(), skill_count);
        assert_eq!(validate(&config, "main").unwrap().findings.len(), 1, "only: no profile");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_real_skill_is_usable_gated_or_a_copy() {
    let yaml = format!("skills: {{load: {{extraDirs: [{:?}]}}}}", data("skills"));
    let config = Home::with(&[("config.yaml", &yaml)]).config();
    let skills = Workspace::open(&config, "main").unwrap().skills();
    assert_eq!(skills.usable.len() + skills.skipped.len(), 120);
    for skill in &skills.skipped {
        let is_copy = skill.location.ends_with("ai-model-router-v2/skill/SKILL.md");
        assert!(is_copy || matches!(skill.reason, SkipReason::Gated(_)), "{skill:?}");
    }
    for skill in &skills.usable {
        println!("{} | {}", skill.name, skill.description.chars().take(70).collect::<String>());
        let starts_as_markup = skill.description.starts_with(['>', '|', '"', '-', '#']);
        assert!(skill.description.chars().count() > 8 && !starts_as_markup, "{skill:?}");
    }
}
