use dunnage_core::reply::Reply;
use dunnage_core::request::Part;
use dunnage_core::wire::Dialect;
use dunnage_engine::provider::http_client;
use serde_json::{Value, json};

use super::{endpoint, from_client, question, read, relay, stages, ways};
use crate::support::provider::{Provider, Says};

fn everything() -> Says {
    let says = Says::text("Größe: 三 lines").after_thinking("Let me see.");
    says.and_call("read", json!({"path": "a.md", "lines": 3})).and_call("read", json!({}))
}

/// Checks what each kind of client gets from each kind of provider.
async fn for_every_pairing(script: &[Says], check: impl Fn(&str, Result<Reply, String>)) {
    for (client, stream) in ways() {
        for (dialect, upstream_streams) in ways() {
            let provider = Provider::new()
                .script(script.iter().map(|says| says.clone().streamed(upstream_streams)));
            let request = from_client(client, &question(stream));
            let sent = relay(&endpoint(&provider.url(), dialect), &request, stages::both()).await;
            println!("{client} from {dialect}, streamed: {stream} from {upstream_streams}\n{sent}");
            let reply = read(client, &sent);
            assert_eq!(sent.starts_with('{'), !stream);
            if stream && reply.is_ok() {
                assert_well_formed(client, &sent);
            }
            check(&sent, reply);
        }
    }
}

/// The parts of a reply in short.
fn outline(reply: Result<Reply, String>) -> Vec<String> {
    let short = |part: Part| match part {
        Part::Text(text) => text,
        Part::Reasoning(reasoning) => format!("({})", reasoning.text),
        Part::Call(call) => format!("{}{}", call.name, call.arguments),
        other => panic!("{other:?}"),
    };
    reply.unwrap().content.parts.into_iter().map(short).collect()
}

#[tokio::test]
async fn a_reply_that_no_stage_changes_arrives_byte_for_byte() {
    for (dialect, stream) in ways() {
        let [direct, relayed] = [(); 2].map(|()| Provider::new().script([everything()]));
        let request = from_client(dialect, &question(stream));
        let post = http_client().unwrap().post(format!("{}/{}", direct.url(), dialect.path()));
        let post = post
            .header("anthropic-version", "2023-06-01")
            .body(dialect.encode_request(&request).unwrap());
        let original = post.send().await.unwrap().text().await.unwrap();
        assert_eq!(
            relay(&endpoint(&relayed.url(), dialect), &request, stages::both()).await,
            original
        );
    }
}

#[tokio::test]
async fn any_client_gets_any_providers_reply() {
    for_every_pairing(&[everything().cached(5)], |_, reply| {
        assert_eq!(reply.as_ref().unwrap().usage.unwrap().cached, 5);
        assert_eq!(
            outline(reply),
            ["(Let me see.)", "Größe: 三 lines", r#"read{"path":"a.md","lines":3}"#, "read{}"]
        );
    })
    .await;
}

#[tokio::test]
async fn text_that_a_stage_turns_into_a_call_arrives_as_a_call() {
    for_every_pairing(
        &[Says::text(r#"I will look !{"path":"a.md"}"#).after_thinking("Hm.")],
        |sent, reply| {
            assert!(
                !sent.contains('!') && !sent.contains("end_turn") && !sent.contains(r#""stop""#)
            );
            assert_eq!(outline(reply), ["(Hm.)", "I will look ", r#"read{"path":"a.md"}"#]);
        },
    )
    .await;
}

#[tokio::test]
async fn a_refused_call_never_reaches_the_client() {
    for_every_pairing(
        &[Says::text("Here goes.").and_call("hidden", json!({"id": "forbidden"}))],
        |sent, reply| {
            assert!(!sent.contains("hidden") && !sent.contains("forbidden"));
            assert_eq!(reply.unwrap_err(), "not that tool");
        },
    )
    .await;
}

#[tokio::test]
async fn two_replies_around_a_swallowed_call_arrive_as_one() {
    let first = Says::text("One moment. ").and_call("loader", json!({"name": "read"}));
    let second = Says::text("Now I can.").after_thinking("Good.").and_call("read", json!({}));
    for_every_pairing(&[first, second], |sent, reply| {
        assert!(!sent.contains("loader"));
        let content = &reply.as_ref().unwrap().content;
        assert_eq!(content.text().replace('\n', ""), "One moment. Now I can.");
        assert!(outline(reply).contains(&"(Good.)".into()));
        assert!(sent.contains("call_2_0"));
    })
    .await;
}

#[tokio::test]
async fn a_refused_second_request_ends_the_clients_reply_as_an_error() {
    let first = Says::call("loader", json!({}));
    for_every_pairing(&[first, Says::error(429, "Slow down")], |_, reply| {
        assert_eq!(reply.unwrap_err(), "Slow down")
    })
    .await;
}

#[tokio::test]
async fn a_stream_cut_at_any_frame_ends_as_an_error_that_the_client_is_told() {
    for (client, stream) in ways() {
        for dialect in Dialect::ALL {
            let frames = if dialect == Dialect::Chat { 13 } else { 22 };
            let provider = Provider::new()
                .script((0..frames).map(|n| everything().streamed(true).ending_after(n)));
            for _ in 0..frames {
                let request = from_client(client, &question(stream));
                let sent =
                    relay(&endpoint(&provider.url(), dialect), &request, stages::both()).await;
                assert!(sent.contains("BROKEN_REPLY") && read(client, &sent).is_err(), "{sent}");
            }
        }
    }
}

/// What the official SDKs rely on as they put a stream together.
fn assert_well_formed(client: Dialect, stream: &str) {
    let data = stream
        .lines()
        .filter_map(|line| line.strip_prefix("data: "))
        .filter(|data| *data != "[DONE]");
    let frames: Vec<Value> = data.map(|data| serde_json::from_str(data).unwrap()).collect();
    let count = |kind: &str| frames.iter().filter(|frame| frame["type"] == kind).count();
    let (first, last) = (&frames[0], frames.last().unwrap());
    match client {
        Dialect::Chat => {
            assert!(
                frames.iter().all(|frame| frame["id"] == first["id"])
                    && stream.ends_with("data: [DONE]\n\n")
            );
            assert_eq!(first["choices"][0]["delta"]["role"], "assistant");
            assert_eq!(
                frames
                    .iter()
                    .filter(|frame| frame["choices"][0]["finish_reason"].is_string())
                    .count(),
                1
            );
            let calls = frames.iter().map(|frame| &frame["choices"][0]["delta"]["tool_calls"][0]);
            assert!(
                calls
                    .filter(|call| call["id"].is_string())
                    .enumerate()
                    .all(|(index, call)| call["index"] == index)
            );
        }
        Dialect::Ollama => unreachable!("no client speaks it"),
        Dialect::Anthropic => {
            assert_eq!(
                (count("message_start"), count("message_delta"), count("message_stop")),
                (1, 1, 1)
            );
            assert!(first["type"] == "message_start" && last["type"] == "message_stop");
            let (mut closed, mut is_open) = (0, false);
            for frame in frames.iter().filter(|frame| frame["index"].is_number()) {
                assert!(
                    frame["index"] == closed && is_open != (frame["type"] == "content_block_start")
                );
                is_open = frame["type"] != "content_block_stop";
                closed += usize::from(!is_open);
            }
            assert!(!is_open);
        }
        Dialect::Responses => {
            assert_eq!((count("response.created"), count("response.completed")), (1, 1));
            assert!(
                frames.iter().enumerate().all(|(number, frame)| frame["sequence_number"] == number)
            );
            assert_eq!(first["response"]["id"], last["response"]["id"]);
            let output = last["response"]["output"].as_array().unwrap();
            assert_eq!(
                [count("response.output_item.added"), count("response.output_item.done")],
                [output.len(); 2]
            );
            for (index, item) in output.iter().enumerate() {
                let about: Vec<_> =
                    frames.iter().filter(|frame| frame["output_index"] == index).collect();
                assert!(about.iter().all(|frame| {
                    frame.get("item_id").unwrap_or(&frame["item"]["id"]) == &item["id"]
                }));
                assert_eq!(about.last().unwrap()["item"], *item);
                let deltas: String =
                    about.iter().filter_map(|frame| frame["delta"].as_str()).collect();
                let whole = item["arguments"].as_str().or(item["content"][0]["text"].as_str());
                assert!(whole.is_none_or(|whole| whole == deltas));
            }
        }
    }
}
