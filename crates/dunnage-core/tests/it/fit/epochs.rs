use dunnage_core::fit::{Epoch, Fitting, Pin, Summary, Wishes};
use dunnage_core::report::{Cause, Outcome};
use dunnage_core::request::Reasoning;

use super::history::chatter;
use super::tools::many_tools;
use super::*;

fn next<'a>(
    draft: &'a Draft,
    policy: &'a Policy,
    epoch: Option<&Epoch>,
    wishes: Wishes,
) -> Fitted<'a> {
    // As the store would give it back.
    let epoch: Option<Epoch> =
        epoch.map(|epoch| serde_json::from_str(&serde_json::to_string(epoch).unwrap()).unwrap());
    Fitting::new(draft, policy, &COUNTER).fit(epoch.as_ref(), &wishes).unwrap()
}

fn pin(text: &str) -> Wishes {
    Wishes {
        pin: Some(Pin {
            sources: vec!["MEMORY.md".to_owned()],
            text: text.to_owned(),
            ..Pin::default()
        }),
        ..Wishes::default()
    }
}

#[test]
fn within_an_epoch_each_request_extends_the_last() {
    for file_tokens in [50, 2_000, 9_000] {
        let policy = policy(8_192);
        let agents = file("AGENTS.md", prose(file_tokens));
        let (mut messages, mut epoch, mut last) = (Vec::new(), None, Vec::new());
        let (mut sent, mut repeated) = (0, 0);
        for turn in 0..200 {
            messages.push(Message::user(format!("{}{}", "so ".repeat(turn % 7), prose(45))));
            let mut draft = draft(&policy, messages.clone());
            draft.add(agents.clone());
            let fitted = next(&draft, &policy, epoch.as_ref(), Wishes::default());
            let now = body(&fitted)["messages"].as_array().unwrap().clone();
            assert_eq!(fitted.report.epoch.started.is_none(), turn > 0 && now.starts_with(&last));
            let same = now.iter().zip(&last).take_while(|(a, b)| a == b);
            repeated += same
                .map(|(message, _)| 4 + COUNTER.text(message["content"].as_str().unwrap()))
                .sum::<usize>();
            sent += fitted.report.tokens;
            (epoch, last) = (Some(fitted.epoch), now);
            messages.push(Message::assistant(prose(145)));
        }
        assert!(repeated * 100 >= sent * 90, "{repeated} of {sent} with a file of {file_tokens}");
    }
}

#[test]
fn a_summary_replaces_the_digest_and_compaction_happens_once() {
    let policy = policy(16_000);
    let mut messages: Vec<Message> = chatter(6).collect();
    let first = draft(&policy, messages.clone());
    let fitting = Fitting::new(&first, &policy, &COUNTER);
    let digested = fitting.fit(None, &Wishes { compact: true, ..Wishes::default() }).unwrap();
    assert_eq!(decision(&digested.report, "m1 user").outcome, Outcome::Digested);
    let covers = digested.epoch.unsummarised().unwrap();
    let summarised = fitting.with_summary(
        digested,
        Summary { covers, text: "They spoke of seeds.".to_owned(), unread: Vec::new() },
    );

    messages.push(Message::user("ok"));
    let second = draft(&policy, messages);
    let after = next(&second, &policy, Some(&summarised.epoch), Wishes::default());
    assert_eq!((after.report.epoch.started, after.epoch.unsummarised()), (None, None));
    assert_eq!(decision(&after.report, "m1 user").outcome, Outcome::Summarised);
    assert!(body(&after)["messages"][0].to_string().contains("They spoke of seeds."));
}

#[test]
fn going_back_to_a_large_model_brings_the_whole_history_back() {
    let (large, small) = (policy(200_000), policy(2_048));
    let draft = draft(&large, chatter(40).chain([Message::user("ok")]).collect());
    let cut = next(&draft, &small, None, Wishes::default());
    assert!(cut.request.messages.len() < 10);
    let back = next(&draft, &large, Some(&cut.epoch), Wishes::default());
    assert_eq!(
        (back.request.messages.len(), back.report.epoch.started),
        (81, Some(Cause::Changed))
    );
}

#[test]
fn reasoning_stays_under_the_same_prefix_and_goes_whole_under_another() {
    let thought = Part::Reasoning(Reasoning { text: "hm".to_owned(), source: None });
    let answer = Content::new(Role::Assistant, vec![thought, Part::Text("Yes".to_owned())]);
    let policy = policy(8_192);
    let with_file = |text: &str| {
        let mut draft =
            draft(&policy, vec![Message::user("A"), answer.clone().into(), Message::user("B")]);
        draft.add(file("SOUL.md", text));
        draft
    };
    let (before, edited) = (with_file("Kind."), with_file("Stern."));
    let first = next(&before, &policy, None, Wishes::default());
    assert_eq!(first.request.messages[1].content(), &answer);
    let second = next(&edited, &policy, Some(&first.epoch), Wishes::default());
    assert_eq!(second.request.messages[1].content().parts, [Part::Text("Yes".to_owned())]);
}

#[test]
fn a_pin_is_replayed_in_place_until_pins_fill_their_share() {
    let policy = policy(2_048);
    let mut messages = vec![Message::user("A")];
    let one = draft(&policy, messages.clone());
    let first = next(&one, &policy, None, pin(&format!("OLD {}", prose(150))));
    messages.extend([Message::assistant("a"), Message::user("B")]);
    let two = draft(&policy, messages);

    let extended = next(&two, &policy, Some(&first.epoch), pin("NEW"));
    assert_eq!(
        (extended.report.epoch.started, &body(&extended)["messages"][0]),
        (None, &body(&first)["messages"][0])
    );
    let full = next(&two, &policy, Some(&first.epoch), pin(&format!("NEW {}", prose(150))));
    let sent = body(&full).to_string();
    assert!(
        full.report.epoch.started == Some(Cause::PinsFull)
            && sent.contains("NEW")
            && !sent.contains("OLD")
    );
}

#[test]
fn an_epoch_ends_for_a_tool_only_when_it_is_clearly_needed_or_asked_for() {
    let policy = policy(4_096);
    let opening = many_tools(&policy, vec![Message::user("Hi")]);
    let first = next(&opening, &policy, None, Wishes::default());
    let offers = |text: &str, wishes: Wishes, name: &str| {
        let draft = many_tools(
            &policy,
            vec![Message::user("Hi"), Message::assistant("Hello"), Message::user(text)],
        );
        let fitted = next(&draft, &policy, Some(&first.epoch), wishes);
        (fitted.report.epoch.started, tool_names(&fitted).contains(&name.to_owned()))
    };
    assert_eq!(
        offers("I grew up in a big city by the sea", Wishes::default(), "get_weather"),
        (None, false)
    );
    assert_eq!(
        offers("How is the weather in Oslo?", Wishes::default(), "get_weather"),
        (Some(Cause::ToolNeeded), true)
    );
    let load = Wishes { load: vec!["widget_99".to_owned()], ..Wishes::default() };
    assert_eq!(offers("Go on", load, "widget_99"), (Some(Cause::ToolNeeded), true));
}

#[test]
fn what_clients_rewrite_does_not_change_an_anchor() {
    let policy = policy(8_192);
    let anchor = |first: Value, id: &str, said: &str| {
        let call =
            json!({"id": id, "type": "function", "function": {"name": "read", "arguments": "{}"}});
        let messages = json!([
            {"role": "user", "content": first},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": id, "content": said},
        ]);
        Fitting::new(
            &received(&policy, &json!({"model": "m", "messages": messages})),
            &policy,
            &COUNTER,
        )
        .anchor(3)
    };
    let marked = json!([{"type": "text", "text": "Hi\n\nRuntime: agent=main | model=b", "cache_control": {"type": "ephemeral"}}]);
    let original = anchor(json!("Hi\n\nRuntime: agent=main | model=a"), "call_1", "tea");
    assert_eq!(anchor(marked, "call1", "tea"), original);
    assert_ne!(anchor(json!("Hi"), "call_1", "coffee"), original);
}

#[test]
fn instructions_that_gave_way_to_a_huge_message_come_back_after_it() {
    let policy = policy(4_096);
    let with_soul = |messages: &[Message]| {
        let mut draft = draft(&policy, messages.to_vec());
        draft.add(file("SOUL.md", format!("Be kind. {}", prose(600))));
        draft
    };
    let messages = [Message::user(prose(2_950)), Message::assistant("Read."), Message::user("ok")];
    let (huge, after) = (with_soul(&messages[..1]), with_soul(&messages));
    let squeezed = next(&huge, &policy, None, Wishes::default());
    assert!(!system(&squeezed).contains("Be kind."));
    assert!(
        system(&next(&after, &policy, Some(&squeezed.epoch), Wishes::default()))
            .contains("Be kind.")
    );
}

#[test]
fn a_compaction_that_was_asked_for_outlasts_an_edit() {
    let policy = policy(200_000);
    let before = draft(&policy, chatter(6).collect());
    let compacted = next(&before, &policy, None, Wishes { compact: true, ..Wishes::default() });
    let mut edited = before.clone();
    edited.add(file("MEMORY.md", "New."));
    assert_eq!(
        next(&edited, &policy, Some(&compacted.epoch), Wishes::default()).request.messages.len(),
        2
    );
}
