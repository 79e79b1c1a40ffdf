use dunnage_core::draft::Listing;
use dunnage_core::fit::FitError;
use dunnage_core::policy::Selection;
use dunnage_core::report::{Kind, Outcome};
use dunnage_core::request::ToolChoice;
use dunnage_core::skill::Skill;

use super::*;

pub(super) fn many_tools(policy: &Policy, messages: Vec<Message>) -> Draft {
    let mut draft = draft(policy, messages);
    draft.request.tools = (0..100)
        .map(|n| tool(&format!("widget_{n}"), "Turns a widget. There is more to say of it."))
        .collect();
    draft
        .request
        .tools
        .extend([tool("get_weather", "The forecast for a city."), tool("exec", "Runs a command.")]);
    draft
}

#[test]
fn tools_that_fit_are_all_sent_whole() {
    let policy = policy(200_000);
    let draft = many_tools(&policy, vec![Message::user("Hi")]);
    assert!(
        fitted(&draft, &policy)
            .report
            .of_kind(Kind::Tool)
            .all(|tool| tool.outcome == Outcome::Included)
    );
}

#[test]
fn a_small_window_gets_the_basic_and_the_relevant_tools_with_every_argument() {
    let policy = policy(4_096);
    let draft = many_tools(&policy, vec![Message::user("How is the weather?")]);
    let fitted = fitted(&draft, &policy);
    let names = tool_names(&fitted);
    assert!(
        names.len() <= 32 && names.ends_with(&["get_weather".to_owned(), "exec".to_owned()]),
        "{names:?}"
    );
    assert!(fitted.report.fixed_tokens <= 2_048);
    let argument =
        json!({"type": "string", "enum": ["a", "b"], "description": "The thing to act on."});
    assert_eq!(
        body(&fitted)["tools"][names.len() - 3]["function"]["parameters"]["properties"]["title"],
        argument
    );
    assert!(system(&fitted).starts_with("[Tools that cannot be called now: widget_"));
}

#[test]
fn auto_sends_only_what_the_message_needs() {
    let mut policy = policy(200_000);
    policy.tools.value = Selection::Auto;
    let draft = many_tools(&policy, vec![Message::user("How is the weather?")]);
    assert_eq!(tool_names(&fitted(&draft, &policy)), ["get_weather", "exec"]);
}

#[test]
fn a_forced_tool_is_never_dropped_and_never_smuggled_in() {
    let mut policy = policy(256);
    let mut draft = many_tools(&policy, vec![Message::user("Hi")]);
    draft.request.tool_choice = Some(ToolChoice::Named("widget_77".to_owned()));
    assert!(tool_names(&fitted(&draft, &policy)).contains(&"widget_77".to_owned()));

    policy.tools.value = Selection::Only(vec!["get_*".to_owned()]);
    assert!(matches!(fit(&draft, &policy, &COUNTER), Err(FitError::ToolCallUnsupported { .. })));
}

#[test]
fn the_skill_that_a_request_needs_is_shown_though_it_is_last() {
    let skill = |name: String, description: &str| Skill {
        location: format!("skills/{name}/SKILL.md"),
        name,
        description: description.to_owned(),
    };
    let mut skills: Vec<Skill> =
        (0..300).map(|n| skill(format!("skill-{n}"), &prose(30))).collect();
    skills.push(skill("zoo".to_owned(), "Feeding giraffes"));
    let policy = policy(2_048);
    let mut draft = draft(&policy, vec![Message::user("When do I feed the giraffe?")]);
    draft.add(Listing::skills(&skills, Some("read_file")));
    assert!(
        system(&fitted(&draft, &policy)).contains("- zoo: Feeding giraffes (skills/zoo/SKILL.md)")
    );
}
