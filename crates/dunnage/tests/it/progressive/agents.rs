//! Which files each agent gets, and the settings that say so.

use super::*;

fn prompts(home: &Home, provider: &Provider, agent: &str) -> [String; 2] {
    let requests = converse(home, provider, &["--agent", agent], &["hi", "thanks"]);
    [0, 1].map(|turn| requests[turn].text_of("system"))
}

#[test]
fn the_full_config_gives_each_agent_its_own_files() {
    let provider = Provider::new();
    let home = home(&provider, "", full());
    for (agent, always, first_turn) in [
        ("main", "SOUL AGENTS USER HEARTBEAT", "CONTEXT-ROUTING agents/SHARED-TOOLS"),
        (
            "researcher",
            "agents/researcher/SOUL AGENTS USER TOOLS HEARTBEAT",
            "agents/GLOBAL agents/SHARED-TOOLS agents/BUSINESS",
        ),
        ("unnamed", "SOUL AGENTS USER TOOLS HEARTBEAT", "agents/GLOBAL agents/SHARED-TOOLS"),
    ] {
        let [first, second] = prompts(&home, &provider, agent);
        assert_eq!(files_in(&first), format!("{always} {first_turn}"));
        assert_eq!(files_in(&second), always);
        assert!(first.contains("## SHARED-TOOLS.md\n{agents/SHARED-TOOLS}"), "{first}");
        assert!(first.contains("## IDENTITY.md\nIdentity details available on demand."));
        assert!(
            first.contains(
                "## MEMORY.md\nLong-term memory available on demand via workspace_context."
            )
        );
        assert!(!first.contains("Keep to the rules"));
        assert!(
            second.ends_with(
                "Keep to the rules. Ask workspace_context for them.\nIds for workspace_context: \
             global, global-ref, shared-tools, business, personal, tools, memory, heartbeat, soul"
            ),
            "{second}"
        );
    }
}

#[test]
fn a_skipped_agent_is_not_even_filtered() {
    let provider = Provider::new();
    let [first, second] = prompts(&home(&provider, "", full()), &provider, "Helper-Bot");
    assert_eq!(files_in(&first), "SOUL IDENTITY AGENTS USER TOOLS SKILLS MEMORY");
    assert_eq!(first, second);
    assert!(!provider.last().body.to_string().contains("workspace_context"));
}

#[test]
fn the_minimal_config_adds_one_file_and_drops_none_from_either_config_file() {
    let provider = Provider::new();
    let in_yaml =
        config(&provider, CHAT, &[("m", "")]) + &format!("plugins: {}\n", entry(minimal()));
    let homes = [
        home(&provider, "", minimal()),
        home(&provider, "", minimal()).file("openclaw.json", "{}").config(&in_yaml),
    ];
    for home in homes {
        let [first, second] = prompts(&home, &provider, "main");
        assert_eq!(files_in(&first), "SOUL IDENTITY AGENTS USER TOOLS SKILLS MEMORY agents/GLOBAL");
        assert!(first.ends_with(&format!("## GLOBAL.md\n{}", GLOBAL.trim_end())));
        assert!(
            second
                .ends_with("- GLOBAL.md: Refunds; Deployments\nIds for workspace_context: global"),
            "{second}"
        );
    }
}

#[test]
fn switched_off_or_empty_it_changes_nothing() {
    let provider = Provider::new();
    let off = json!({"plugins": {"entries": {"progressive-context": {"enabled": false, "config": full()}}}});
    for home in [
        home(&provider, "", json!({})),
        home(&provider, "", full()).file("openclaw.json", off.to_string()),
    ] {
        let [first, second] = prompts(&home, &provider, "researcher");
        assert_eq!(files_in(&first), "SOUL IDENTITY AGENTS USER TOOLS SKILLS MEMORY");
        assert_eq!(first, second);
    }
}

#[test]
fn without_deduplication_both_copies_are_sent_but_memory_stays_private() {
    let provider = Provider::new();
    let home = home(&provider, "", json!({"agents": {"*": {}}, "bootstrapDedup": false}));
    let sent = converse(&home, &provider, &["--session", "agent:researcher:group:7"], &["hi"]);
    assert_eq!(
        files_in(&sent[0].text_of("system")),
        "SOUL IDENTITY AGENTS USER TOOLS SKILLS agents/researcher/SOUL"
    );
}

#[test]
fn the_narrower_of_profile_and_progressive_context_wins_and_is_named() {
    let provider = Provider::new();
    let files = "[USER.md, TOOLS.md, 'agents/GLOBAL.md#Deployments']";
    let mut settings = full();
    settings["agents"]["main"]["firstTurnFiles"] = json!(["GLOBAL.md", "BUSINESS.md"]);
    let home = home(&provider, &format!("contextProfile: {{workspaceFiles: {files}}}"), settings);

    let report = home.run(&["debug", "context", "--json"]).succeeds().json();
    let by_profile = ("excluded", "not in contextProfile.workspaceFiles");
    assert_eq!(decision(&report, "SOUL.md"), by_profile);
    assert_eq!(decision(&report, "IDENTITY.md"), by_profile);
    assert_eq!(decision(&report, "agents/BUSINESS.md"), by_profile);
    assert_eq!(
        decision(&report, "TOOLS.md"),
        ("excluded", "not in progressive-context.bootstrapKeep")
    );

    let sent = converse(&home, &provider, &[], &["hi", "Do refunds need a second signature?"]);
    assert!(
        sent[0]
            .text_of("system")
            .ends_with("## GLOBAL.md\n## Deployments\nDeployments stop on Friday at noon.")
    );
    assert!(!sent[0].text_of("system").contains("on demand"));
    assert!(!sent[1].body.to_string().contains("200 euros"));
    assert!(sent[1].text_of("system").ends_with("Ids for workspace_context: global, tools"));
}

#[test]
fn a_missing_file_is_named_by_validate_and_by_a_turn() {
    let provider = Provider::new();
    let home = home(&provider, "contextWindow: 8192", full());
    home.run(&["config", "validate"]).succeeds().never_shows("not found");
    std::fs::remove_file(home.path("workspace/agents/BUSINESS.md")).unwrap();

    let missing = "Workspace file 'agents/BUSINESS.md' not found";
    let report = home.run(&["config", "validate", "--json"]).succeeds();
    report.prints(missing);
    home.run(&["model", "--agent", "researcher", "-p", "hi"]).succeeds().notes(missing);
    home.run(&["config", "schema"]).succeeds().prints("firstTurnFiles").prints("toolFilter");
}

#[test]
fn a_name_that_leads_out_of_the_workspace_is_refused() {
    let provider = Provider::new();
    for settings in [
        json!({"sharedDir": ".."}),
        json!({"globalFiles": {"keys": "../../config.yaml"}}),
        json!({"compactReminderFile": "/notes.md"}),
        json!({"agents": {"*": {"firstTurnFiles": ["..\\x.md"]}}}),
    ] {
        let run = home(&provider, "", settings).run(&["config", "validate"]);
        run.fails().notes("a path inside the workspace").notes("openclaw.json:1");
    }
    let home = home(&provider, "", json!({"agents": {"../x": {}}}));
    home.run(&["config", "validate", "--json"]).fails().prints("is not an agent id");
    home.run(&["model", "--agent", "../x", "-p", "hi"]).fails().notes("is not an agent id");
}
