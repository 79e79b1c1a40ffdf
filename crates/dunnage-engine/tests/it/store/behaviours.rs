use dunnage_core::request::{Part, Reasoning, Source};
use dunnage_engine::store::{Conversation, Derived, Imported, Store};
use futures_util::future::join_all;

use super::{Site, session, turn};

async fn texts(store: &Store, conversation: &Conversation, after: usize) -> Vec<String> {
    let messages = store.messages(conversation, after).await.unwrap();
    messages.iter().map(|message| message.content.text()).collect()
}

fn row(branch: &str, depth: usize, revision: u32) -> Derived {
    let anchor = format!("{branch}{depth}");
    Derived { depth, revision, text: format!("{anchor}.{revision}\0"), anchor }
}

async fn find(store: &Store, scope: &str, branch: &str, length: usize) -> Option<Derived> {
    store.find_epoch(scope, "line", length, |depth| format!("{branch}{depth}")).await.unwrap()
}

async fn export(store: &Store) -> Vec<String> {
    let mut lines = Vec::new();
    store.export(|_| true, |line| lines.push(line.to_owned())).await.unwrap();
    lines
}

pub(super) async fn messages_come_back_as_they_were_from_any_position(site: Site) {
    let store = site.open();
    let conversation = store.resume(&session("main")).await.unwrap();
    let said = ["a\0b", "'); --", "会议", ""];
    store.append(&conversation, "large", &turn(said[0], said[1])).await.unwrap();
    store.append(&conversation, "small", &turn(said[2], said[3])).await.unwrap();

    let store = site.open();
    assert_eq!(store.current(&session("main")).await.unwrap().as_ref(), Some(&conversation));
    for after in 0..=said.len() {
        assert_eq!(texts(&store, &conversation, after).await, said[after..]);
    }
    assert_eq!(store.messages(&conversation, 2).await.unwrap()[0].alias, "small");
}

pub(super) async fn a_new_conversation_starts_empty_and_the_old_one_stays(site: Site) {
    let store = site.open();
    let old = store.resume(&session("main")).await.unwrap();
    store.append(&old, "a", &turn("q", "a")).await.unwrap();
    let new = store.start(&session("main")).await.unwrap();

    assert_eq!(store.resume(&session("main")).await.unwrap(), new);
    assert_eq!(store.current(&session("agent:ops:main")).await.unwrap(), None);
    let all = store.conversations().await.unwrap();
    let sizes: Vec<_> = all.into_iter().map(|it| (it.conversation, it.messages)).collect();
    assert_eq!(sizes, [(old, 2), (new, 0)]);
}

pub(super) async fn processes_that_start_together_lose_and_interleave_nothing(site: Site) {
    let writers = (0..4).map(|writer| {
        let store = site.open();
        tokio::spawn(async move {
            let conversation = store.resume(&session("main")).await.unwrap();
            for n in 0..10 {
                let text = format!("{writer}:{n}");
                store.append(&conversation, "a", &turn(&text, &text)).await.unwrap();
            }
        })
    });
    join_all(writers).await.into_iter().for_each(Result::unwrap);

    let store = site.open();
    let texts = texts(&store, &store.resume(&session("main")).await.unwrap(), 0).await;
    assert_eq!(texts.len(), 80);
    assert!(texts.chunks(2).all(|pair| pair[0] == pair[1]), "{texts:?}");
}

pub(super) async fn the_first_epoch_saved_wins(site: Site) {
    let first = row("a", 3, 0);
    let second = Derived { text: "another".into(), ..first.clone() };
    assert_eq!(site.open().save_epoch("key", "line", first.clone()).await.unwrap(), first);
    assert_eq!(site.open().save_epoch("key", "line", second.clone()).await.unwrap(), first);
    assert_eq!(site.open().save_summary("key", "line", second.clone()).await.unwrap(), second);
    let summary = site.open().find_summary("key", "line", 9, |depth| format!("a{depth}")).await;
    assert_eq!(summary.unwrap(), Some(second));
}

pub(super) async fn the_deepest_latest_epoch_of_the_same_history_is_found(site: Site) {
    let store = site.open();
    for epoch in [row("a", 0, 0), row("a", 4, 1), row("a", 4, 0), row("b", 6, 0), row("a", 8, 0)] {
        store.save_epoch("key\0", "line", epoch).await.unwrap();
    }
    assert_eq!(find(&store, "key\0", "a", 9).await, Some(row("a", 8, 0)));
    assert_eq!(find(&store, "key\0", "a", 7).await, Some(row("a", 4, 1)));
    assert_eq!(find(&store, "key\0", "a", 4).await, Some(row("a", 4, 1)));
    assert_eq!(find(&store, "key\0", "a", 3).await, Some(row("a", 0, 0)));
    assert_eq!(find(&store, "key\0", "c", 9).await, None);
    assert_eq!(find(&store, "another key", "a", 9).await, None);
}

pub(super) async fn an_epoch_is_found_beneath_many_of_other_branches(site: Site) {
    let store = site.open();
    for depth in 1..=140 {
        store.save_epoch("key", "line", row("other", depth, 0)).await.unwrap();
    }
    for depth in [0, 12, 13, 76, 77, 140] {
        store.save_epoch("key", "line", row("mine", depth, 0)).await.unwrap();
        assert_eq!(find(&store, "key", "mine", 140).await, Some(row("mine", depth, 0)));
    }
}

pub(super) async fn deleting_a_session_removes_what_was_derived_and_nothing_else(site: Site) {
    let store = site.open();
    let doomed = store.resume(&session("group:1")).await.unwrap();
    let kept = store.resume(&session("group:10")).await.unwrap();
    for conversation in [&doomed, &kept] {
        store.append(conversation, "a", &turn("q", "a")).await.unwrap();
        store.save_epoch(&conversation.scope(), "line", row("a", 1, 0)).await.unwrap();
    }
    assert_eq!(store.delete(&session("group:1")).await.unwrap(), 1);

    assert!(!export(&store).await.concat().contains(&doomed.id));
    assert!(texts(&store, &doomed, 0).await.is_empty());
    assert_eq!(find(&store, &doomed.scope(), "a", 2).await, None);
    assert_eq!(find(&store, &kept.scope(), "a", 2).await, Some(row("a", 1, 0)));
    let late_turn = store.append(&doomed, "a", &turn("q", "a")).await.unwrap_err();
    let late_summary = store.save_summary(&doomed.scope(), "line", row("a", 1, 0)).await;
    for error in [late_turn, late_summary.unwrap_err()] {
        assert!(error.to_string().ends_with("has been deleted"), "{error}");
    }
}

pub(super) async fn only_old_rows_of_the_gateway_expire(site: Site) {
    let store = site.open();
    let conversation = store.resume(&session("main")).await.unwrap().scope();
    for scope in ["old", &conversation] {
        store.save_epoch(scope, "line", row("a", 1, 0)).await.unwrap();
    }
    site.execute("UPDATE derived SET stored_at = 0").await;
    store.save_epoch("fresh", "line", row("a", 1, 0)).await.unwrap();

    assert_eq!(store.expire(30).await.unwrap(), 1);
    assert_eq!(find(&store, "old", "a", 1).await, None);
    assert!(find(&store, "fresh", "a", 1).await.is_some());
    assert!(find(&store, &conversation, "a", 1).await.is_some());
}

pub(super) async fn a_store_from_a_newer_version_is_refused(site: Site) {
    let first = site.open().resume(&session("main")).await.unwrap();
    site.execute("INSERT INTO dunnage_migrations VALUES (999)").await;
    let store = site.open();
    let error = store.start(&session("main")).await.unwrap_err().to_string();
    assert!(error.contains("a newer Dunnage (format 999"), "{error}");

    site.execute("DELETE FROM dunnage_migrations WHERE number = 999").await;
    assert_eq!(store.current(&session("main")).await.unwrap(), Some(first));
}

async fn filled(site: &Site) -> Store {
    let store = site.open();
    let source: Source =
        serde_json::from_str("{\"dialect\": \"anthropic-messages\", \"json\": {\n\"a\": 1\n}}")
            .unwrap();
    let mut signed = turn("why", "because");
    signed[1].parts.push(Part::Reasoning(Reasoning { text: "hm".into(), source: Some(source) }));
    for key in ["main", "main", "agent:ops:group:7"] {
        let conversation = store.start(&session(key)).await.unwrap();
        store.append(&conversation, "a", &turn("a\0b", key)).await.unwrap();
        store.append(&conversation, "b", &signed).await.unwrap();
        store.save_summary(&conversation.scope(), "line", row("a", 2, 0)).await.unwrap();
    }
    store.save_epoch("key", "line", row("a", 1, 0)).await.unwrap();
    store
}

pub(super) async fn an_export_carries_everything_there_and_back(site: Site) {
    let (from, to) = (Site::sqlite(), Site::sqlite());
    let (from, through, to) = (filled(&from).await, site.open(), to.open());
    let mut original = export(&from).await;
    let imported = through.import(original.join("\r\n").as_bytes()).await.unwrap();
    assert_eq!(imported, Imported { conversations: 3, turns: 6, derived: 4 });
    to.import(export(&through).await.join("\n").as_bytes()).await.unwrap();

    assert_eq!(from.import(original.join("\n").as_bytes()).await.unwrap(), Imported::default());
    assert_eq!(find(&through, "key", "a", 1).await, Some(row("a", 1, 0)));
    let mut arrived = export(&to).await;
    original.sort();
    arrived.sort();
    assert_eq!(arrived, original);
}

pub(super) async fn a_bad_import_changes_nothing(site: Site) {
    let good = export(&filled(&Site::sqlite()).await).await;
    let store = site.open();
    let refuses = async |lines: &[String], reason: &str| {
        let before = export(&store).await;
        let error = store.import(lines.join("\n").as_bytes()).await.unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
        assert_eq!(export(&store).await, before);
    };
    refuses(&good[..5], "cut short").await;
    refuses(&[&good[..5], &["{}".to_owned()]].concat(), "line 6: not a line").await;
    refuses(&[&good[..2], &good[3..]].concat(), "line 3: this turn does not continue").await;
    refuses(&[r#"{"dunnage":{"format":999}}"#.to_owned()], "a newer Dunnage").await;
    store.resume(&session("agent:ops:group:7")).await.unwrap();
    refuses(&good, "agent:ops:group:7 already has other conversations").await;
}

pub(super) async fn a_store_that_has_been_asked_before_finds_what_a_new_one_does(site: Site) {
    let store = site.open();
    for step in 0..24 {
        let (branch, depth) = (["a", "b", "a"][step % 3], step * 5 % 11);
        store.save_epoch("key", "line", row(branch, depth, step as u32 % 4)).await.unwrap();
        if step == 16 {
            store.expire(0).await.unwrap();
        }
        let new = site.open();
        for (branch, length) in [("a", 12), ("b", 12), ("a", depth), ("c", 3)] {
            let expected = find(&new, "key", branch, length).await;
            assert_eq!(find(&store, "key", branch, length).await, expected, "{step}");
        }
    }
}
