use dunnage_core::report::{Difference, Outcome};

use super::history::chatter;
use super::tools::many_tools;
use super::*;

fn report(window: usize, files: &[(&str, &str)], messages: Vec<Message>) -> Report {
    let policy = policy(window);
    let mut draft = draft(&policy, messages);
    files.iter().for_each(|(name, text)| draft.add(file(name, *text)));
    fitted(&draft, &policy).report
}

fn hello() -> Vec<Message> {
    vec![Message::user("Hello")]
}

#[test]
fn what_a_report_says_was_sent_is_in_the_request() {
    let policy = policy(4_096);
    let mut messages: Vec<Message> = chatter(30).collect();
    messages.extend([Message::user("Read it"), call("a", "exec", "{}"), result("a", prose(9_000))]);
    let mut draft = many_tools(&policy, messages);
    let topic = |n| format!("## Topic {n}\n{}\nNever mix batch {n}.\n\n", prose(200));
    draft.add(file("AGENTS.md", (0..20).map(topic).collect::<String>()));
    let fitted = fitted(&draft, &policy);

    let request = fitted.request.all_text();
    for name in ["AGENTS.md", "AGENTS.md#Topic 19", "m63 tool"] {
        let cut = decision(&fitted.report, name);
        let (whole, sent) = (cut.text.as_ref().unwrap().read(), cut.as_sent().unwrap().read());
        assert_eq!(cut.outcome, Outcome::Truncated, "{name}");
        assert!(request.contains(sent.trim()) && !request.contains(whole.trim()), "{name}");
    }
    assert!(request.contains(&*decision(&fitted.report, "recap").as_sent().unwrap().read()));
    assert!(decision(&fitted.report, "m1 user").as_sent().is_none());
    let terse = fitted.report.decisions.iter().find(|tool| tool.outcome == Outcome::Terse).unwrap();
    assert!(terse.as_sent().unwrap().read().len() < terse.text.as_ref().unwrap().read().len());
}

#[test]
fn a_whole_file_gives_its_sections_on_demand_and_json_has_no_text() {
    let report = report(8_192, &[("USER.md", "# One\nTea.\n# Two\nCoffee.\n")], hello());
    let sections = decision(&report, "USER.md").sections();
    let named: Vec<_> = sections.iter().map(|section| section.name.as_str()).collect();
    assert_eq!(named, ["USER.md#One", "USER.md#Two"]);
    assert_eq!(sections[1].as_sent().unwrap().read(), "# Two\nCoffee.\n");
    assert_eq!(sections[1].tokens_after, COUNTER.text("# Two\nCoffee.\n"));
    assert!(!serde_json::to_string(&report).unwrap().contains("Coffee"));
}

#[test]
fn a_request_that_only_grows_keeps_its_prefix() {
    let turn = |turns| report(8_192, &[("USER.md", "Tea.")], chatter(turns).collect());
    assert_eq!(turn(3).prefix_break(&turn(2)), None);
}

#[test]
fn the_first_thing_that_breaks_the_prefix_is_named() {
    let soul = ("SOUL.md", "Be brief.");
    let first = report(8_192, &[soul, ("USER.md", "Tea.\n今日は月曜日。\nBye.")], hello());
    let after =
        |files: &[(&str, &str)]| report(8_192, files, hello()).prefix_break(&first).unwrap();

    let changed = after(&[soul, ("USER.md", "Tea.\n今日は木曜日。\nBye now.")]);
    let (before, now) = ("今日は月曜日。".to_owned(), "今日は木曜日。".to_owned());
    assert_eq!(changed.difference, Difference::Changed { before, after: now });
    assert_eq!(changed.tokens_kept, decision(&first, "SOUL.md").tokens_after);

    let added = after(&[soul, ("AGENTS.md", "New."), ("USER.md", "Tea.")]);
    assert_eq!((&*added.name, added.difference), ("AGENTS.md", Difference::Added));
    let removed = after(&[soul]);
    assert_eq!((&*removed.name, removed.difference), ("USER.md", Difference::Removed));
}

#[test]
fn folding_the_history_breaks_the_prefix_at_its_first_message() {
    let turn = |turns| report(4_096, &[], chatter(turns).chain(hello()).collect());
    let broken = turn(40).prefix_break(&turn(2)).unwrap();
    assert_eq!((&*broken.name, broken.difference), ("m1 user", Difference::Removed));
}
