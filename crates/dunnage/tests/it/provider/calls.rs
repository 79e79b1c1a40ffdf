use std::net::TcpListener;
use std::time::Duration;

use dunnage_core::reply::{Event, Finish};
use dunnage_core::request::{Content, Part, Role, ToolResult};
use dunnage_core::wire::Dialect;
use dunnage_engine::provider::{Endpoint, ProviderError};
use dunnage_engine::secret::Secret;
use futures_util::StreamExt;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{ask, endpoint, question, send, ways};
use crate::support::provider::{Api, Provider, Says};

const KEY: &str = "sk-test/0123456789";

fn with_key(provider: &Provider, dialect: Dialect) -> Endpoint {
    Endpoint {
        api_key: Some(Secret::new(format!("{KEY}\n"))),
        ..endpoint(&provider.url(), dialect)
    }
}

#[tokio::test]
async fn a_tool_loop_with_signed_thinking_runs_in_every_dialect() {
    for (dialect, stream) in ways() {
        let first = Says::text("Let me look.").after_thinking("I should read it.");
        let first = first.and_call("read", json!({"path": "a.md"})).and_call("read", json!({}));
        let provider = Provider::new().script([first, Says::text("It is empty.").cached(20)]);
        let (endpoint, mut request) = (endpoint(&provider.url(), dialect), question(stream));

        let reply = ask(&endpoint, &request).await;
        let arguments: Vec<_> = reply.content.calls().map(|call| call.arguments.as_str()).collect();
        assert_eq!(arguments, [r#"{"path":"a.md"}"#, "{}"], "{dialect}");
        assert_eq!(reply.content.text(), "Let me look.");

        let results =
            reply.content.calls().map(|call| Part::Result(ToolResult::new(&call.id, "nothing")));
        let results = Content::new(Role::User, results.collect());
        request.messages.extend([reply.content.into(), results.into()]);
        let reply = ask(&endpoint, &request).await;
        let received = provider.last();
        assert_eq!((reply.content.text().as_str(), reply.finish), ("It is empty.", Finish::Stop));
        assert_eq!(
            reply.usage.map(|usage| (usage.input, usage.cached)),
            Some((received.prompt_tokens, 20))
        );
        assert_eq!(received.text_of("tool"), "nothing\nnothing");
        assert!(
            String::from_utf8_lossy(&received.bytes).contains("I should read it."),
            "{dialect}"
        );
    }
}

#[tokio::test]
async fn a_reply_in_the_other_form_than_was_asked_is_read() {
    for (dialect, stream) in ways() {
        let provider = Provider::new().script([Says::text("Two words").streamed(!stream)]);
        assert_eq!(
            ask(&endpoint(&provider.url(), dialect), &question(stream)).await.content.text(),
            "Two words"
        );
    }
}

#[tokio::test]
async fn a_stream_that_stops_early_is_an_error() {
    for dialect in Dialect::ALL {
        let says = Says::text("one two three four five six");
        let provider =
            Provider::new().script([says.clone().ending_after(5), says.breaking_after(5)]);
        for _ in 0..2 {
            let answer = send(&endpoint(&provider.url(), dialect), &question(true)).await.unwrap();
            let events: Vec<_> = answer.events(()).collect().await;
            assert_eq!(events[0], Event::Text("one ".into()));
            let Some(Event::Error(failure)) = events.last() else { panic!("{events:?}") };
            assert!(
                failure.message.starts_with("the provider's reply ended before it was finished")
            );
        }
    }
}

#[tokio::test]
async fn text_arrives_early_and_dropping_the_stream_cancels_the_call() {
    let provider = Provider::new()
        .script([Says::text("word ".repeat(10_000)).slowly(Duration::from_millis(5))]);
    let answer = send(&endpoint(&provider.url(), Dialect::Chat), &question(true)).await.unwrap();
    assert_eq!(Box::pin(answer.events(())).next().await, Some(Event::Text("word ".into())));
    for _ in 0..1000 {
        if provider.hang_ups() == 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
    assert_eq!(provider.hang_ups(), 1);
}

#[tokio::test]
async fn each_dialect_gets_its_own_headers_and_none_of_the_clients_keys() {
    let provider = Provider::new();
    let client =
        [("anthropic-beta", "a-beta"), ("authorization", "Bearer theirs"), ("cookie", "theirs")];
    let client: HeaderMap = client
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    for dialect in Dialect::ALL {
        let body = dialect.encode_request(&question(false)).unwrap();
        with_key(&provider, dialect).forward(body, &client).await.unwrap();
    }
    for request in provider.requests() {
        let header =
            |name| request.headers.get(name).map(|value| value.to_str().unwrap().to_owned());
        let sent = ["authorization", "x-api-key", "anthropic-beta", "cookie"].map(header);
        match request.api {
            Api::Anthropic => {
                assert_eq!(sent, [None, Some(KEY.into()), Some("a-beta".into()), None])
            }
            Api::Chat | Api::Responses => {
                assert_eq!(sent, [Some(format!("Bearer {KEY}")), None, None, None])
            }
        }
    }
}

#[test]
fn a_base_url_works_however_it_is_written() {
    for (dialect, base, joined) in [
        (Dialect::Chat, "", "/v1/chat/completions"),
        (Dialect::Chat, "/", "/v1/chat/completions"),
        (Dialect::Chat, "/v1/ ", "/v1/chat/completions"),
        (Dialect::Chat, "/v1/chat/completions", "/v1/chat/completions"),
        (Dialect::Chat, "/chat/completions", "/chat/completions"),
        (Dialect::Chat, "/v1beta/openai/", "/v1beta/openai/chat/completions"),
        (Dialect::Responses, "/openai?api-version=1", "/openai/responses?api-version=1"),
        (Dialect::Anthropic, "", "/v1/messages"),
        (Dialect::Anthropic, "/v1", "/v1/messages"),
        (Dialect::Anthropic, "/anthropic/", "/anthropic/v1/messages"),
    ] {
        let url =
            endpoint(&format!("http://127.0.0.1{base}"), dialect).url(dialect.path()).unwrap();
        assert_eq!(url.as_str(), format!("http://127.0.0.1{joined}"));
    }
    let error = endpoint("localhost:8080", Dialect::Chat).url("models").unwrap_err();
    assert_eq!(
        error.to_string(),
        "provider strict cannot be called: its baseUrl must start with http:// or https://"
    );
}

#[tokio::test]
async fn a_refusal_is_one_line_without_the_key_and_keeps_what_a_client_needs() {
    let says =
        Says::error(429, format!("Key {KEY} is\nover its \u{1b}limit")).header("retry-after", "7");
    let provider = Provider::new().script([says]);
    let error = send(&with_key(&provider, Dialect::Chat), &question(true)).await.err().unwrap();
    assert_eq!(
        error.to_string(),
        "provider strict refused the request (429): Key [redacted] is over its limit (retry after 7 s)"
    );
    let ProviderError::Refused(refusal) = error else { panic!("{error}") };
    assert_eq!(
        (refusal.failure.status, refusal.retry_headers["retry-after"].to_str().unwrap()),
        (429, "7")
    );
    for client in Dialect::ALL {
        let body: Value = serde_json::from_slice(&refusal.body_for(client)).unwrap();
        assert_eq!(body["error"]["message"], "Key [redacted] is\nover its \u{1b}limit");
        assert_eq!(body["error"]["type"], "rate_limit_error");
        assert_eq!(body["type"] == "error", client == Dialect::Anthropic);
    }
}

#[tokio::test]
async fn a_key_echoed_inside_a_stream_reaches_no_client() {
    let frame = format!("data: {}\n\n", json!({"error": {"message": format!("bad key {KEY}")}}));
    let provider = Provider::new().script([Says::raw(200, frame.replace('/', "\\/"))]);
    let request = super::from_client(Dialect::Chat, &question(true));
    let endpoint = with_key(&provider, Dialect::Chat);
    let sent = tokio::spawn(async move { super::relay(&endpoint, &request, ()).await });
    assert_eq!(sent.await.unwrap(), frame.replace(KEY, "[redacted]"));
}

#[tokio::test]
async fn an_error_page_and_a_redirect_are_told_plainly() {
    let elsewhere = Provider::new();
    let redirect =
        Says::raw(307, "").header("location", &format!("{}/chat/completions", elsewhere.url()));
    let provider = Provider::new().script([Says::raw(502, "<html><h1>502</h1></html>"), redirect]);
    for ending in ["(502): Bad Gateway", "set baseUrl to the final address"] {
        let error = send(&with_key(&provider, Dialect::Chat), &question(true)).await.err().unwrap();
        assert!(error.to_string().ends_with(ending), "{error}");
    }
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn an_unreachable_provider_is_one_line_without_the_secrets_of_its_url() {
    // A listener that hangs up at once, so that no other program can have the port.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || drop(listener.accept()));
    let endpoint = endpoint(&format!("http://me:password@{address}/v1?key=secret"), Dialect::Chat);
    let line = send(&endpoint, &question(true)).await.err().unwrap().to_string();
    assert!(
        line.starts_with(&format!("provider strict cannot be reached at http://{address}: ")),
        "{line}"
    );
    assert!(
        !line.contains("password") && !line.contains("secret") && !line.contains('\n'),
        "{line}"
    );
}
