//! `workspace_context`, as a model calls it.

use super::*;
use crate::support::provider::Says;
use crate::support::setups::prose;

/// What a call gives, in a home that `make` builds.
fn answer(make: impl Fn(&Provider) -> Home, args: &[&str], arguments: Value) -> String {
    let provider =
        Provider::new().script([Says::call("workspace_context", arguments), Says::text("ok")]);
    make(&provider).run(&[&["model", "-p", "hi"], args].concat()).succeeds();
    provider.last().text_of("tool")
}

fn usual(provider: &Provider) -> Home {
    home(provider, "", full())
}

#[test]
fn a_section_runs_to_the_next_heading_of_its_level_however_it_is_spelt() {
    for (id, section) in [("global", "refund"), ("GLOBAL.md", "## REFUNDS"), ("globl", "Refnuds")] {
        let text = answer(usual, &[], json!({"id": id, "section": section}));
        assert!(
            text.starts_with("## Refunds") && text.ends_with("Vouchers last a year."),
            "{text}"
        );
    }
    let headings = answer(usual, &[], json!({"id": "global", "list_sections": "true"}));
    assert_eq!(headings, "# Global\n## Refunds\n### Vouchers\n## Deployments");
}

#[test]
fn an_agents_own_file_comes_before_the_workspaces() {
    let of_researcher = |id| answer(usual, &["--agent", "researcher"], json!({"id": id}));
    assert_eq!(of_researcher("soul"), "{agents/researcher/SOUL}");
    assert_eq!(of_researcher("tools"), "{TOOLS}");
    assert_eq!(of_researcher("IDENTITY.md"), "{IDENTITY}");
}

#[test]
fn an_unknown_id_or_section_lists_the_nearest() {
    let text = answer(usual, &[], json!({"id": "biz-ness-plan"}));
    assert!(text.contains(r#"Nearest ids: ["business", "#), "{text}");
    let text = answer(usual, &[], json!({"id": "global", "section": "deploying things"}));
    assert!(text.contains(r#"Nearest sections: ["Deployments", "#), "{text}");
}

#[test]
fn nothing_is_served_that_the_session_or_the_profile_may_not_see() {
    let in_group = ["--session", "agent:researcher:group:7"];
    for id in ["memory", "MEMORY.md", "agents/researcher/MEMORY.md", "../config.yaml", "SKILLS.md"]
    {
        let text = answer(usual, &in_group, json!({"id": id}));
        assert!(text.starts_with("There is no file") && !text.contains('{'), "{id}: {text}");
    }
    let narrow = |provider: &Provider| {
        home(provider, "contextProfile: {workspaceFiles: ['agents/GLOBAL.md#Deployments']}", full())
    };
    assert!(answer(narrow, &[], json!({"id": "business"})).starts_with("There is no file"));
    let text = answer(narrow, &[], json!({"id": "global"}));
    assert_eq!(text, "## Deployments\nDeployments stop on Friday at noon.");
}

#[test]
fn a_section_that_the_fit_cut_is_served_and_a_long_file_comes_in_pages() {
    let long: String = (0..80).map(|n| format!("## Part {n}\n{}End {n}.\n", prose(80))).collect();
    let plain = |provider: &Provider| {
        Home::new()
            .config(&config(provider, CHAT, &[("m", "contextWindow: 4096")]))
            .file("workspace/AGENTS.md", &long)
    };
    let provider = Provider::new();
    plain(&provider).run(&["model", "-p", "hi"]).succeeds();
    let prompt = provider.last().text_of("system");
    assert!(prompt.contains("Read them with workspace_context]") && !prompt.contains("End 70."));
    assert!(answer(plain, &[], json!({"id": "agents", "section": "Part 70"})).ends_with("End 70."));

    let pages = [1, 2].map(|page| answer(plain, &[], json!({"id": "AGENTS.md", "page": page})));
    let texts = pages.each_ref().map(|page| page.rsplit_once("\n[There is more").unwrap().0);
    assert!(long.starts_with(&texts.concat()) && texts[0].len() < 4096);
}
