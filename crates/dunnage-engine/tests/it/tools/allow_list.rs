//! Each case is put to the file tools and to the shell, which must agree.

use serde_json::json;

use super::{Machine, Tools};

#[derive(Clone, Copy, Debug, PartialEq)]
enum May {
    Nothing,
    Read,
    Write,
}
use May::{Nothing, Read, Write};

/// Makes each file that is missing, and checks what the tools can do to it.
async fn check(machine: &Machine, session: &str, cases: &[(&str, May)]) {
    for (path, _) in cases.iter().filter(|(path, _)| !machine.path(path).exists()) {
        machine.write(path, "# text\n");
    }
    let tools: Tools = machine.tools(session);
    let has_shell = tools.has_shell().await;
    for &(name, may) in cases {
        let (path, before) = (machine.path(name), machine.read(name));
        let expected = (may != Nothing, may == Write);
        let read = tools.read(json!({"path": path})).await;
        let wrote = tools.write(json!({"path": path, "content": "# a\n", "append": true})).await;
        assert_eq!((read.is_ok(), wrote.is_ok()), expected, "{name}: {read:?} {wrote:?}");
        if has_shell {
            let read = tools.bash(&format!("cat {path:?}")).await;
            let wrote = tools.bash(&format!("echo '# b' >> {path:?}")).await;
            assert_eq!((read.is_ok(), wrote.is_ok()), expected, "{name}: {read:?} {wrote:?}");
        }
        assert_eq!(machine.read(name) != before, may == Write, "{name}");
    }
}

#[tokio::test]
async fn a_private_session_has_a_workspace_that_is_apart_from_the_config() {
    let cases = [
        ("home/workspace/AGENTS.md", Write),
        ("home/workspace/MEMORY.md", Write),
        ("home/workspace/src/main.c", Write),
        ("home/skills/notes/SKILL.md", Read),
        ("home/config.yaml", Nothing),
        ("home/workspace-ops/MEMORY.md", Nothing),
        ("elsewhere.txt", Nothing),
    ];
    check(&Machine::new("", &[]), "main", &cases).await;
}

#[tokio::test]
async fn a_workspace_that_holds_the_config_is_only_partly_open() {
    let cases = [
        ("home/AGENTS.md", Read),
        ("home/NOTES.MD", Read),
        ("home/MEMORY.md", Write),
        ("home/memory/2027-01-02.md", Write),
        ("home/work/draft.txt", Write),
        ("home/config.yaml", Nothing),
        ("home/.env", Nothing),
        ("home/credentials/notes.md", Nothing),
        ("home/dunnage/store.db", Nothing),
    ];
    check(&Machine::new("", &[]), "main", &cases).await;
}

#[tokio::test]
async fn a_group_reads_only_what_it_may_see_and_changes_nothing() {
    let cases = [
        ("home/workspace/AGENTS.md", Read),
        ("home/workspace/skills/notes/SKILL.md", Read),
        ("home/workspace/MEMORY.md", Nothing),
        ("home/workspace/memory/2027-01-02.md", Nothing),
        ("home/workspace/DIARY.md", Nothing),
    ];
    check(&Machine::new("", &[]), "group:1", &cases).await;
    let shared = Machine::new("memory: {shareWith: ['group:1']}", &[]);
    check(&shared, "group:1", &[("home/workspace/MEMORY.md", Write)]).await;
}

#[tokio::test]
async fn neither_a_link_nor_letter_case_leads_a_group_to_memory() {
    let machine = Machine::new("", &[("home/workspace/Memory.md", "private")]);
    machine.link("home/workspace/USER.md", "home/workspace/Memory.md");
    let cases = [("home/workspace/USER.md", Nothing), ("home/workspace/Memory.md", Nothing)];
    check(&machine, "group:1", &cases).await;

    let tools = machine.tools("group:1");
    for path in ["MEMORY.md", "./memory.md", "Memory/today.md", "x/../Memory.md"] {
        assert!(tools.read(json!({"path": path})).await.is_err(), "{path}");
        assert!(tools.write(json!({"path": path, "content": ""})).await.is_err(), "{path}");
    }
}

#[tokio::test]
async fn a_link_does_not_lead_out() {
    let machine = Machine::new("", &[("home/workspace/a.md", ""), ("outside/key", "")]);
    machine.link("home/workspace/USER.md", "home/config.yaml");
    machine.link("home/workspace/skills", "outside");
    machine.link("home/workspace/work", "outside");
    machine.link("home/workspace/dangling", "outside/new");
    let cases = [
        ("home/workspace/USER.md", Nothing),
        ("home/workspace/skills/key", Nothing),
        ("home/workspace/work/key", Nothing),
        ("home/workspace/../config.yaml", Nothing),
    ];
    check(&machine, "main", &cases).await;
    check(&machine, "group:1", &cases).await;
    let append = json!({"path": "dangling", "content": "x", "append": true});
    assert!(machine.tools("main").write(append).await.is_err());
    assert!(!machine.path("outside/new").exists());
}

#[tokio::test]
async fn a_skill_that_is_linked_in_can_be_read() {
    let files = [("home/workspace/skills/.keep", ""), ("repo/notes/SKILL.md", "Takes notes.")];
    let machine = Machine::new("", &files);
    machine.link("home/workspace/skills/notes", "repo/notes");
    let cases = [("home/workspace/skills/notes/run.py", Read), ("repo/other.md", Nothing)];
    check(&machine, "main", &cases).await;
    check(&machine, "group:1", &cases).await;
}

#[tokio::test]
async fn a_wider_sandbox_still_leaves_out_what_is_protected() {
    let settings = "
workspace: ../desk
agents: {entries: {ops: {workspace: ../ops}}}
sandbox: {write: [.., ./credentials]}";
    let machine = Machine::new(settings, &[]);
    let always = [
        ("project/main.c", Write),
        ("home/config.yaml", Nothing),
        ("home/credentials/key", Nothing),
        ("home/dunnage/store.db", Nothing),
        ("ops/MEMORY.md", Nothing),
    ];
    check(&machine, "main", &[&always[..], &[("desk/MEMORY.md", Write)]].concat()).await;
    let desk = [("desk/MEMORY.md", Nothing), ("desk/SOUL.md", Read)];
    check(&machine, "group:1", &[&always[..], &desk].concat()).await;
}

#[tokio::test]
async fn the_programs_of_command_tools_cannot_be_changed() {
    let settings = "
tools:
  direct: {command: [./workspace/run.sh]}
  script: {command: [python3, workspace/scripts/weather.py]}
  missing: {command: [./workspace/missing.sh]}";
    let machine = Machine::new(settings, &[]);
    let cases = [
        ("home/workspace/run.sh", Read),
        ("home/workspace/scripts/weather.py", Read),
        ("home/workspace/scripts/imported.py", Read),
        ("home/workspace/AGENTS.md", Write),
        ("home/workspace/notes/a.md", Write),
    ];
    check(&machine, "main", &cases).await;

    let tools = machine.tools("main");
    assert!(tools.write(json!({"path": "missing.sh", "content": ""})).await.is_err());
    assert!(tools.bash("mv scripts old || rm run.sh || touch missing.sh").await.is_err());
    tools.write(json!({"path": "memory/today.md", "content": "a note"})).await.unwrap();
}

#[tokio::test]
async fn each_group_has_its_own_scratch_folder() {
    let machine = Machine::new("", &[("home/workspace/AGENTS.md", "rules")]);
    let tools = machine.tools("group:../1");
    tools.write(json!({"path": "draft.txt", "content": "mine"})).await.unwrap();

    assert_eq!(tools.read(json!({"path": "draft.txt"})).await.unwrap(), "mine");
    assert_eq!(tools.read(json!({"path": "AGENTS.md"})).await.unwrap(), "rules");
    assert!(!machine.path("home/workspace/draft.txt").exists());
    assert!(machine.tools("group:2").read(json!({"path": "draft.txt"})).await.is_err());
    if tools.has_shell().await {
        assert_eq!(tools.bash("cat draft.txt $WORKSPACE/AGENTS.md").await.unwrap(), "minerules");
        assert!(tools.bash("chmod 000 $WORKSPACE/AGENTS.md").await.is_err());
    }
}

#[tokio::test]
async fn a_profile_limits_both_the_tools_and_a_groups_files() {
    let machine =
        Machine::new("", &[("home/workspace/USER.md", "u"), ("home/workspace/SOUL.md", "s")]);
    let tools = machine.tools_of("reader", "group:1", None);
    assert_eq!(tools.read(json!({"path": "USER.md"})).await.unwrap(), "u");
    assert!(tools.read(json!({"path": "SOUL.md"})).await.is_err());
    let refusal = tools.bash("true").await.unwrap_err();
    assert_eq!(
        refusal,
        r#"There is no tool named "bash" here. Tools that can run: ["read_file"]."#
    );
}
