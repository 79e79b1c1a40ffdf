//! Which files and skills a workspace offers.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Arc;

use dunnage_core::policy::{Policy, Setting};
use dunnage_core::wire::Dialect;
use dunnage_engine::config::Sources;
use dunnage_engine::workspace::{Files, Workspace, WorkspaceError};

use crate::home::Home;

fn open(home: &Home) -> Workspace {
    Workspace::open(&home.config(), "main").unwrap()
}

fn files(workspace: &Workspace, listed: &[&str]) -> Result<Files, WorkspaceError> {
    let mut policy = Policy::new("model", Dialect::Chat);
    let selectors = listed.iter().copied().map(Into::into).collect();
    policy.files = (!listed.is_empty()).then(|| Setting::new(selectors, "test"));
    workspace.files(&policy)
}

fn skill(name: &str, gates: &str) -> String {
    format!("---\nname: {name}\ndescription: Does it.\nmetadata: {{openclaw: {{{gates}}}}}\n---\n")
}

/// `name location` for each usable skill, then `name: reason` for the others.
fn skills(workspace: &Workspace) -> Vec<String> {
    let skills = workspace.skills();
    let usable = skills.usable.iter().map(|skill| format!("{} {}", skill.name, skill.location));
    let skipped = skills.skipped.iter().map(|skill| format!("{}: {}", skill.name, skill.reason));
    usable.chain(skipped).collect()
}

#[test]
fn files_come_identity_first_in_any_letter_case_with_memory_flagged() {
    let names =
        ["user.md", "Agents.MD", "soul.md", "memory.md", "Memory/a.md", "docs/g.md", "X.md"];
    let home = Home::with(&names.map(|name| (name, "Text")));
    let listed = ["Docs/G.md#Part", "memory/a.md", "docs/g.md", "USER.md", "GONE.md"];
    let files = files(&open(&home), &listed).unwrap();
    let found = Vec::from_iter(files.found.iter().map(|file| (file.name.as_str(), file.private)));
    let shared = |name| (name, false);
    let [soul, agents, user, guide] = ["SOUL.md", "AGENTS.md", "USER.md", "Docs/G.md"].map(shared);
    assert_eq!(found, [soul, agents, user, ("MEMORY.md", true), guide, ("memory/a.md", true)]);
    assert_eq!(files.missing, ["GONE.md"]);
}

#[test]
fn finding_no_listed_file_names_the_folder_searched() {
    let home = Home::with(&[("SOUL.md", "Text")]);
    let error = files(&open(&home), &["USER.md"]).unwrap_err().to_string();
    let folder = home.path("").display().to_string();
    let wanted =
        format!("Workspace file 'USER.md' not found in {folder} (WORKSPACE_FILE_NOT_FOUND)");
    assert!(error.starts_with(&wanted), "{error}");
}

#[test]
fn edits_are_seen_and_unchanged_files_are_not_parsed_again() {
    let home = Home::with(&[("SOUL.md", "one"), ("USER.md", "same")]);
    let workspace = open(&home);
    let before = files(&workspace, &[]).unwrap().found;
    home.write("SOUL.md", "two");
    home.write("tools.md", "new");
    let after = files(&workspace, &[]).unwrap().found;
    assert_eq!(
        Vec::from_iter(after.iter().map(|file| file.outline.text())),
        ["two", "same", "new"]
    );
    assert!(Arc::ptr_eq(&before[1].outline, &after[1].outline));
}

#[test]
fn keys_are_out_of_reach_by_name_and_by_link() {
    let secrets = ["openclaw.json", ".env", "credentials/a.md", "agents/auth.json", "dunnage/a.md"];
    let home = Home::with(&secrets.map(|name| (name, if name == ".env" { "" } else { "{}" })));
    home.write("../outside.txt", "Text");
    let outside = home.user().join("outside.txt").display().to_string();
    for (index, name) in secrets.into_iter().chain(["../outside.txt", &outside]).enumerate() {
        let link = format!("link{index}.md");
        symlink(home.path(name), home.path(&link)).unwrap();
        for name in [name, &link] {
            let result = files(&open(&home), &[name]);
            assert!(matches!(result, Err(WorkspaceError::Refused { .. })), "{name}: {result:?}");
        }
    }
}

#[test]
fn linked_markdown_is_read_and_linked_memory_stays_private() {
    let home = Home::with(&[("../dotfiles/soul.md", "Soul"), ("memory/a.md", "Note")]);
    symlink(home.path("../dotfiles/soul.md"), home.path("SOUL.md")).unwrap();
    symlink("memory/a.md", home.path("USER.md")).unwrap();
    let found = files(&open(&home), &[]).unwrap().found;
    let found = Vec::from_iter(found.iter().map(|file| (file.outline.text(), file.private)));
    assert_eq!(found, [("Soul", false), ("Note", true)]);
}

#[test]
fn an_unreadable_file_fails_only_the_models_that_would_be_sent_it() {
    let home = Home::with(&[("USER.md", "Text")]);
    home.write("SOUL.md", b"caf\xe9");
    assert_eq!(files(&open(&home), &["USER.md"]).unwrap().found.len(), 1);
    assert!(files(&open(&home), &[]).unwrap_err().to_string().contains("SOUL.md is not text"));
}

#[test]
fn the_first_root_wins_and_copies_in_one_root_are_both_kept() {
    let home = Home::with(&[
        ("workspace/skills/group/git/skill.md", &skill("git", "")),
        ("workspace/skills/group/git/packed/SKILL.md", &skill("git", "")),
        ("workspace/skills/a-copy/SKILL.md", &skill("git", "")),
        ("skills/git/SKILL.md", &skill("git", "")),
        ("team/plain/SKILL.md", "# Plain\n\nHas no front matter."),
        ("team/empty/SKILL.md", ""),
        ("config.yaml", "skills: {load: {extraDirs: [team]}}"),
    ]);
    symlink(home.path("team"), home.path("team/loop")).unwrap();
    let wanted = [
        "a-copy skills/a-copy/SKILL.md",
        "git skills/group/git/skill.md",
        &format!("plain {}", home.path("team/plain/SKILL.md").display()),
        "git: skills/group/git/skill.md has the same name",
        "git: skills/group/git/skill.md has the same name",
        "empty: it has no description and no text",
    ];
    assert_eq!(skills(&open(&home)), wanted);
}

#[test]
fn each_gate_says_what_is_lacking() {
    let openclaw =
        "{browser: {enabled: true}, skills: {entries: {k: {apiKey: 'x'}, off: {enabled: false}}}}";
    let home = Home::with(&[("openclaw.json", openclaw)]);
    for (name, gates) in [
        ("always", "always: true, requires: {bins: [nope]}"),
        ("any", "requires: {anyBins: [one, two]}"),
        ("keyed", "skillKey: k, primaryEnv: K, requires: {env: [K], config: [browser.enabled]}"),
        ("needs", "requires: {bins: [nope], env: [HOME, UNSET], config: [voice.enabled]}"),
        ("off", ""),
        ("system", "always: true, os: [plan9]"),
    ] {
        home.write(&format!("skills/{name}/SKILL.md"), skill(name, gates));
    }
    let wanted = [
        "always skills/always/SKILL.md",
        "keyed skills/keyed/SKILL.md",
        "any: it requires the program one or two",
        "needs: it requires the program nope, the variable UNSET, the setting voice.enabled",
        "off: it is disabled in skills.entries",
        "system: it runs only on plan9",
    ];
    assert_eq!(skills(&open(&home)), wanted);
}

#[test]
fn a_new_skill_and_a_newly_installed_program_are_seen() {
    let home = Home::with(&[("skills/a/SKILL.md", &skill("a", "requires: {bins: [tool]}"))]);
    let path = home.path("bin").display().to_string();
    let config = home.config_with(&Sources::default(), &[("PATH", &path)]);
    let workspace = Workspace::open(&config, "main").unwrap();
    assert_eq!(skills(&workspace), ["a: it requires the program tool"]);
    home.write("bin/tool", "");
    std::fs::set_permissions(home.path("bin/tool"), PermissionsExt::from_mode(0o755)).unwrap();
    home.write("skills/b/SKILL.md", skill("b", ""));
    assert_eq!(skills(&workspace), ["a skills/a/SKILL.md", "b skills/b/SKILL.md"]);
}

#[test]
fn an_agents_list_of_skills_is_final() {
    let yaml = "agents: {defaults: {skills: [a]}, entries: {ops: {skills: []}}}";
    let home = Home::with(&[("config.yaml", yaml), ("skills/a/SKILL.md", "Does it.")]);
    assert_eq!(skills(&open(&home)), ["a skills/a/SKILL.md"]);
    let ops = Workspace::open(&home.config(), "ops").unwrap();
    assert_eq!(skills(&ops), ["a: it is not among the agent's skills"]);
}
