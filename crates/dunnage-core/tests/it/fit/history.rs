use dunnage_core::policy::Selection;
use dunnage_core::report::Outcome;

use super::*;

pub(super) fn chatter(turns: usize) -> impl Iterator<Item = Message> {
    (0..turns).flat_map(|_| [Message::user(prose(50)), Message::assistant(prose(150))])
}

#[test]
fn calls_and_results_stay_paired_wherever_the_cut_falls() {
    let mut messages = Vec::new();
    for n in 0..12 {
        let id = format!("call{n}");
        messages.extend([
            Message::user(prose(20)),
            call(&id, "read", "{}"),
            result(&id, prose(30)),
            Message::assistant(prose(20)),
        ]);
    }
    messages.push(Message::user("And now?"));
    for window in (128..2_000).step_by(13) {
        let policy = policy(window);
        let draft = draft(&policy, messages.clone());
        let body = body(&fitted(&draft, &policy));
        assert_paired(&body);
        assert_eq!(body["messages"][0]["role"], "user");
        assert!(
            body["messages"].as_array().unwrap().last().unwrap().to_string().contains("And now?")
        );
    }
}

#[test]
fn unpaired_calls_and_results_are_repaired_and_reported() {
    let policy = policy(8_192);
    let messages = vec![
        Message::user("Go"),
        call("a", "read", "{}"),
        result("b", "stray"),
        Message::user("Well?"),
    ];
    let draft = draft(&policy, messages);
    let fitted = fitted(&draft, &policy);
    assert_paired(&body(&fitted));
    assert!(body(&fitted).to_string().contains("stray"));
    assert_eq!(decision(&fitted.report, "m3 tool").outcome, Outcome::Rewritten);
}

#[test]
fn a_result_larger_than_the_window_becomes_its_head_and_tail() {
    let policy = policy(2_048);
    let log = format!("FIRST\n{}LAST", prose(9_000));
    let messages = vec![
        Message::user("Hi"),
        Message::assistant("Hello"),
        Message::user("Read it"),
        call("a", "read", "{}"),
        result("a", log),
    ];
    let draft = draft(&policy, messages);
    let body = body(&fitted(&draft, &policy));
    let sent = body["messages"][4]["content"].as_str().unwrap();
    assert!(
        sent.starts_with("FIRST")
            && sent.ends_with("LAST")
            && sent.contains("characters left out]")
    );
    assert!(COUNTER.text(sent) > 800);
    assert_eq!(body["messages"][0]["content"], "Hi");
}

#[test]
fn old_results_become_handles_before_any_step_is_folded() {
    let policy = policy(4_096);
    let mut messages = vec![Message::user("Read them all")];
    (0..8).for_each(|n| {
        messages.extend([call(&n.to_string(), "read", "{}"), result(&n.to_string(), prose(500))])
    });
    let draft = draft(&policy, messages);
    let report = fitted(&draft, &policy).report;
    let outcomes =
        ["m2 assistant", "m3 tool", "m17 tool"].map(|name| decision(&report, name).outcome);
    assert_eq!(outcomes, [Outcome::Included, Outcome::Truncated, Outcome::Included]);
}

#[test]
fn a_long_tool_loop_keeps_the_request_and_the_skill_that_it_follows() {
    let policy = policy(2_048);
    let mut messages = vec![
        Message::user("Tidy the shed"),
        call("s", "read", r#"{"path":"shed/SKILL.md"}"#),
        result("s", format!("Rakes first. {}", prose(200))),
    ];
    (0..200).for_each(|n| {
        messages.extend([call(&n.to_string(), "exec", "{}"), result(&n.to_string(), prose(20))])
    });
    let draft = draft(&policy, messages);
    let body = body(&fitted(&draft, &policy));
    assert_paired(&body);
    assert!(body["messages"][0].to_string().contains("Tidy the shed"));
    assert!(body["messages"][2]["content"].as_str().unwrap().starts_with("Rakes first."));
}

#[test]
fn instructions_and_identifiers_survive_word_for_word() {
    let policy = policy(4_096);
    let said = [
        "From now on, answer in French.",
        "以后请用中文回答。",
        "The order is AB-99317-x.",
        "Mail ops@example.org about it.",
    ];
    let mut messages = vec![
        Message::user(format!("I never liked rain. {}", said.join(" "))),
        Message::assistant("Noted."),
    ];
    messages.extend(chatter(200).chain([Message::user("So?")]));
    let draft = draft(&policy, messages);
    let sent = body(&fitted(&draft, &policy)).to_string();
    said.iter().for_each(|words| assert!(sent.contains(words), "{words}"));
    assert!(!sent.contains("liked rain"));
}

#[test]
fn a_model_without_tools_is_told_of_old_calls_in_words() {
    let mut policy = policy(8_192);
    policy.tools.value = Selection::None;
    let mut draft = draft(
        &policy,
        vec![Message::user("Go"), call("a", "read", r#"{"path":"a.txt"}"#), result("a", "tea")],
    );
    draft.request.tools.push(tool("read", "Reads."));
    let expected = json!({"model": "model", "messages": [
        {"role": "system", "content": "You have no tools: you cannot run commands or read files."},
        {"role": "user", "content": "Go"},
        {"role": "assistant", "content": "(Earlier, read was used with path a.txt.)"},
        {"role": "user", "content": "(What that step returned:)\ntea"},
    ]});
    assert_eq!(body(&fitted(&draft, &policy)), expected);
}

#[test]
fn a_huge_argument_is_shortened_and_costs_the_prompt_nothing() {
    let policy = policy(4_096);
    let arguments = json!({"path": "o.py", "content": prose(6_000)}).to_string();
    let mut draft = draft(
        &policy,
        vec![Message::user("Write it"), call("a", "write", &arguments), result("a", "Written.")],
    );
    draft.add(file("SOUL.md", prose(1_500)));
    let fitted = fitted(&draft, &policy);
    assert_eq!(decision(&fitted.report, "SOUL.md").outcome, Outcome::Included);
    let sent: Value = serde_json::from_str(
        &fitted.request.messages[1].content().calls().next().unwrap().arguments,
    )
    .unwrap();
    assert!(
        sent["path"] == "o.py" && sent["content"].as_str().unwrap().contains("characters left out")
    );
}

#[test]
fn a_pasted_document_does_not_crowd_out_what_the_user_said() {
    let policy = policy(8_192);
    let lease: String =
        (0..100).map(|n| format!("The tenant must keep room {n} clean and aired. ")).collect();
    let said = ["Always answer in French.", "My ticket is ZX-99812.", &lease].into_iter();
    let messages = said.flat_map(|text| [Message::user(text), Message::assistant("Yes.")]);
    let draft = draft(&policy, messages.chain(chatter(50)).chain([Message::user("So?")]).collect());
    let sent = body(&fitted(&draft, &policy)).to_string();
    assert!(sent.contains("Always answer in French.") && sent.contains("ZX-99812"));
}
