//! Configs and workspaces past each limit, and ten times the usual size below it.

use super::*;
use crate::support::home::Run;

fn sound() -> Home {
    home(&Provider::new(), CHAT, "contextWindow: 8192").capped()
}

fn inspect(home: &Home) -> Run {
    home.run(&["debug", "context", "--json"])
}

/// A sound config that includes `first`.
fn including(first: &str) -> Home {
    let config = config(&Provider::new(), CHAT, &[("small", "")]);
    sound().config(&format!("$include: {first}\n{config}"))
}

fn load(home: &Home) -> Run {
    home.run(&["sessions", "list"])
}

/// Each line is ten of the one before.
fn multiplying_yaml(indent: &str) -> String {
    let line =
        |n: usize| format!("{indent}a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10));
    format!("{indent}a0: &a0 [laugh]\n") + &(1..12).map(line).collect::<String>()
}

#[test]
fn includes_are_bounded_in_depth_number_and_size() {
    let chain = |length: usize, width: usize| {
        let link = |home: Home, n: usize| {
            let next = vec![format!("{}.yaml", n + 1); width];
            home.file(&format!("{n}.yaml"), json!({"$include": next}).to_string())
        };
        (1..length).fold(including("1.yaml"), link).file(&format!("{length}.yaml"), "{}")
    };
    load(&chain(10, 1)).succeeds();
    load(&chain(11, 1)).fails().notes("more than 10 deep");
    load(&chain(2, 250)).succeeds();
    load(&chain(10, 10)).fails().notes("256 files");

    let comments = |bytes: usize| format!("# {}\n", "x".repeat(61)).repeat(bytes / 64) + "{}";
    load(&including("big.yaml").file("big.yaml", comments(MIB))).succeeds();
    load(&including("big.yaml").file("big.yaml", comments(4 * MIB))).fails().notes("4 MiB");
}

#[test]
fn a_config_cannot_nest_or_expand_without_bound() {
    for name in ["more.yaml", "more.json5"] {
        let nested = |depth: usize| {
            let schema = format!("{}1{}", r#"{"a": "#.repeat(depth), "}".repeat(depth));
            let tool = format!(
                r#"{{"description": "d", "command": ["true"], "parameters": {{"type": "object", "properties": {schema}}}}}"#
            );
            load(&including(name).file(name, format!(r#"{{"tools": {{"t": {tool}}}}}"#)))
        };
        nested(55).succeeds();
        nested(65).fails().notes("more than 64 levels");
        nested(200_000).fails().notes("more than 64 levels");
    }
    let tools: String = (1..500).map(|n| format!("  t{n}: *t\n")).collect();
    let tools = format!("tools:\n  t0: &t {{description: d, command: [x]}}\n{tools}");
    load(&including("more.yaml").file("more.yaml", tools)).succeeds();
    load(&sound().config(&multiplying_yaml(""))).fails().notes("expands");
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(MIB), "*a, ".repeat(5_000));
    load(&sound().config(&wide)).fails().notes("expands");
}

#[test]
fn front_matter_that_nests_or_expands_costs_only_its_own_field() {
    let skill = |rest: String| format!("---\ndescription: Reads tides\nmetadata:{rest}\n---\n");
    let home = sound()
        .file("workspace/skills/deep/SKILL.md", skill("[".repeat(200_000)))
        .file("workspace/skills/wide/SKILL.md", skill(format!("\n{}", multiplying_yaml("  "))));
    let request = inspect(&home).succeeds().json()["request"].to_string();
    assert_eq!(request.matches("Reads tides").count(), 2);
}

#[test]
#[ignore = "writes 20,000 folders"]
fn a_workspace_is_bounded_in_the_size_of_a_file_and_the_number_of_skills() {
    // On a disk, making and removing this many folders takes most of a minute.
    let (home, in_memory) = (sound(), tempfile::tempdir_in("/dev/shm").unwrap());
    std::os::unix::fs::symlink(in_memory.path(), home.path("workspace")).unwrap();
    for n in 0..2_000 {
        let skill = format!("---\ndescription: Waters bed {n}\n---\n");
        home.write(&format!("workspace/skills/bed-{n}/SKILL.md"), skill);
    }
    let section = |n| format!("## Bed {n}\n{}\n\n", prose(100));
    home.write("workspace/AGENTS.md", (0..2_500).map(section).collect::<String>());
    assert!(inspect(&home).succeeds().json()["tokens"].as_u64().unwrap() < 8192);

    for n in 0..18_001 {
        std::fs::create_dir(home.path(&format!("workspace/skills/empty-{n}"))).unwrap();
    }
    home.write("workspace/AGENTS.md", "");
    inspect(&home).succeeds().prints("first 20000 folders");
    std::fs::File::create(home.path("workspace/AGENTS.md")).unwrap().set_len(8 << 30).unwrap();
    inspect(&home).fails().notes("larger than 16 MiB");
}
