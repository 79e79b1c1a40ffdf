use dunnage_core::draft::{Loss, WayBack};
use dunnage_core::policy::Selection;
use dunnage_core::report::{Kind, Outcome};

use super::*;

fn manual(sections: usize, rule_in: usize, rule: &str) -> String {
    (0..sections)
        .map(|n| {
            format!("## Topic {n}\n{}\n{}\n\n", prose(290), if n == rule_in { rule } else { "" })
        })
        .collect()
}

fn hello(policy: &Policy, files: &[(&str, &str)]) -> Draft {
    let mut draft = draft(policy, vec![Message::user("Hello")]);
    files.iter().for_each(|(name, text)| draft.add(file(name, *text)));
    draft
}

#[test]
fn identity_comes_first() {
    let policy = policy(8_192);
    let draft = hello(
        &policy,
        &[("USER.md", "u"), ("AGENTS.md", "a"), ("IDENTITY.md", "i"), ("SOUL.md", "s")],
    );
    assert_eq!(
        system(&fitted(&draft, &policy)),
        "## SOUL.md\ns\n\n## IDENTITY.md\ni\n\n## AGENTS.md\na\n\n## USER.md\nu"
    );
}

#[test]
fn a_long_file_keeps_a_late_rule_and_names_what_it_lost() {
    for rule in ["Never delete the ledger.", "删除前必须确认。", "鍵を共有してはいけない。"]
    {
        let (policy, text) = (policy(200_000), manual(21, 18, rule));
        assert!(text.len() > 26_000);
        let draft = hello(&policy, &[("AGENTS.md", &text)]);
        let fitted = fitted(&draft, &policy);
        let system = system(&fitted);

        assert!(system.contains(rule));
        assert!((18_000..=20_000).contains(&system.chars().count()), "{}", system.len());
        let file = decision(&fitted.report, "AGENTS.md");
        assert_eq!(
            (file.outcome, &*file.reason),
            (Outcome::Truncated, "over bootstrapMaxChars (20000)")
        );
        let note = system.lines().last().unwrap();
        for (name, section) in fitted.report.sections_of("AGENTS.md") {
            assert_eq!(
                section.outcome.is_cut(),
                note.contains(&format!("{name};")) || note.contains(&format!("{name}]")),
                "{name}"
            );
        }
    }
}

#[test]
fn the_total_limit_spares_small_files_and_identity() {
    let mut policy = policy(200_000);
    policy.file_limits.chars_total = 9_000;
    let (long, soul) = (manual(8, 99, ""), manual(3, 99, ""));
    let draft = hello(
        &policy,
        &[("AGENTS.md", &long), ("TOOLS.md", &long), ("SOUL.md", &soul), ("USER.md", "Likes tea.")],
    );
    let fitted = fitted(&draft, &policy);
    assert!(system(&fitted).chars().count() <= 9_000);
    let outcomes =
        ["SOUL.md", "USER.md", "TOOLS.md"].map(|name| decision(&fitted.report, name).outcome);
    assert_eq!(outcomes, [Outcome::Included, Outcome::Included, Outcome::Truncated]);
}

#[test]
fn a_marked_section_outlasts_the_rest() {
    let policy = policy(1_024);
    let text = format!(
        "{}## Last\n<!-- dunnage:keep -->\nThe door code is on the fridge.\n",
        manual(9, 99, "")
    );
    let draft = hello(&policy, &[("AGENTS.md", &text)]);
    assert!(system(&fitted(&draft, &policy)).contains("The door code is on the fridge."));
}

#[test]
fn red_lines_outlast_other_rules() {
    let policy = policy(512);
    let chores: String =
        (0..60).map(|n| format!("## Chore {n}\nAlways water bed {n} at dusk.\n")).collect();
    let draft =
        hello(&policy, &[("AGENTS.md", &format!("{chores}## Red Lines\nThe ledger stays.\n"))]);
    assert!(system(&fitted(&draft, &policy)).contains("The ledger stays."));
}

#[test]
fn a_profile_may_list_single_sections() {
    let mut policy = policy(8_192);
    policy.files = Some(Setting::new(
        vec!["agents.md#red lines".into(), "AGENTS.md#Nowhere".into()],
        "contextProfile",
    ));
    let draft = hello(
        &policy,
        &[
            ("AGENTS.md", "# Top\nx\n## Red Lines\ny\n### Money\nz\n## Style\nw\n"),
            ("SOUL.md", "s"),
        ],
    );
    let fitted = fitted(&draft, &policy);
    assert_eq!(system(&fitted), "## AGENTS.md\n## Red Lines\ny\n### Money\nz");
    assert_eq!(decision(&fitted.report, "SOUL.md").outcome, Outcome::Excluded);
    assert_eq!(decision(&fitted.report, "AGENTS.md#Style").outcome, Outcome::Excluded);
    assert_eq!(fitted.report.warnings, ["AGENTS.md has no section 'Nowhere'"]);
    assert!(fitted.left_out.sections.is_empty());
}

#[test]
fn a_cut_file_points_to_a_tool_only_if_the_model_has_it() {
    for (tools, points) in [(Selection::All, true), (Selection::None, false)] {
        let mut policy = policy(4_096);
        policy.tools.value = tools;
        let mut draft = hello(&policy, &[("AGENTS.md", &manual(12, 99, ""))]);
        draft.request.tools.push(tool("bash", "Runs."));
        draft
            .ways_back
            .push(WayBack { tool: tool("reopen", "Reads."), reaches: &[Loss::Sections] });
        let fitted = fitted(&draft, &policy);
        assert!(system(&fitted).contains("TRUNCATED"));
        assert_eq!(system(&fitted).contains("reopen"), points);
        assert_eq!(tool_names(&fitted).contains(&"reopen".to_owned()), points);
    }
}

#[test]
fn max_prompt_tokens_caps_the_fixed_part_in_any_window() {
    let policy = Policy { max_prompt_tokens: Some(700), ..Policy::new("model", Dialect::Chat) };
    let draft = hello(&policy, &[("AGENTS.md", &manual(9, 99, ""))]);
    let report = fitted(&draft, &policy).report;
    assert!((400..=700).contains(&report.fixed_tokens));
    assert_eq!(report.of_kind(Kind::File).next().unwrap().reason, "over maxPromptTokens");
}

#[test]
fn a_plain_prompt_passes_untouched_or_is_cut_as_markdown() {
    let prompt = format!("You are a bot.\n{}## Safety\nStay calm.\n", manual(9, 99, ""));
    let sent = json!({"model": "model", "messages": [{"role": "developer", "content": prompt, "x": 1}, {"role": "user", "content": "Hi"}]});
    let (large, small) = (policy(8_192), policy(1_024));
    assert_eq!(body(&fitted(&received(&large, &sent), &large)), sent);
    let cut = system(&fitted(&received(&small, &sent), &small));
    assert!(
        cut.starts_with("You are a bot.")
            && cut.contains("Stay calm.")
            && cut.contains("TRUNCATED"),
        "{cut}"
    );
}
