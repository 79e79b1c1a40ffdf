//! The strict provider is only worth its name if it refuses these.

use dunnage_core::request::{Call, Content, Message, Part, Request, Role, SystemBlock, ToolResult};
use dunnage_core::wire::Dialect;
use serde_json::{Value, json};

use super::{ask, endpoint, question, send};
use crate::support::provider::{Provider, Says};

async fn verdict(provider: &Provider, dialect: Dialect, request: &Request) -> String {
    let refusal = send(&endpoint(&provider.url(), dialect), request).await.err();
    refusal.map_or("accepted".into(), |error| error.failure().message)
}

#[tokio::test]
async fn the_window_holds_the_prompt_and_the_reply_limit_to_the_token() {
    // Two messages at 3 each, with 3 and 6 tokens of text.
    let request =
        |limit| Request { tools: Vec::new(), reply_limit: Some(limit), ..question(false) };
    let provider = Provider::new().window(100);
    for (dialect, words) in
        Dialect::ALL.into_iter().zip(["is 100 tokens", "context window", "15 + 86 > 100"])
    {
        assert_eq!(verdict(&provider, dialect, &request(85)).await, "accepted");
        assert!(verdict(&provider, dialect, &request(86)).await.contains(words));
    }
    assert_eq!(provider.rejections().len(), 3);
}

#[tokio::test]
async fn calls_and_results_must_pair() {
    let call = Part::Call(Call { id: "a".into(), name: "read".into(), arguments: "{}".into() });
    let call = Message::from(Content::new(Role::Assistant, vec![call]));
    let result =
        Message::from(Content::new(Role::User, vec![Part::Result(ToolResult::new("a", "text"))]));
    let provider = Provider::new();
    for dialect in Dialect::ALL {
        for (more, is_paired) in [
            (vec![call.clone(), result.clone()], true),
            (vec![call.clone(), Message::user("Well?")], false),
            (vec![Message::assistant("No."), result.clone()], false),
        ] {
            let mut request = question(false);
            request.messages.extend(more);
            let verdict = verdict(&provider, dialect, &request).await;
            assert_eq!(verdict.contains("tool"), !is_paired, "{verdict}");
        }
    }
}

#[tokio::test]
async fn a_chat_only_model_refuses_tools() {
    for dialect in Dialect::ALL {
        assert!(
            verdict(&Provider::new().chat_only(), dialect, &question(true))
                .await
                .contains("not supported")
        );
    }
}

#[tokio::test]
async fn roles_must_be_in_order_and_tools_not_empty() {
    let provider = Provider::new().alternating();
    let body = |roles: &[&str]| json!({"model": "m", "messages": roles.iter().map(|role| json!({"role": role, "content": "x"})).collect::<Value>()});
    let mut no_tools = body(&["user"]);
    no_tools["tools"] = json!([]);
    for (body, words) in [
        (body(&["user", "system", "user"]), "must be at the beginning"),
        (body(&["system"]), "No user query"),
        (body(&["assistant", "user"]), "must alternate"),
        (body(&["user", "user"]), "must alternate"),
        (body(&["user", "assistant"]), "prefill"),
        (no_tools, "empty array"),
    ] {
        let error = endpoint(&provider.url(), Dialect::Chat)
            .send(body.to_string().into())
            .await
            .err()
            .unwrap();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn thinking_is_refused_under_another_prefix() {
    let provider = Provider::new().respond(|_| Says::text("Nothing.").after_thinking("Hm."));
    let mut request = question(true);
    let reply = ask(&endpoint(&provider.url(), Dialect::Anthropic), &request).await;
    request.messages.extend([reply.content.into(), Message::user("Sure?")]);
    assert_eq!(verdict(&provider, Dialect::Anthropic, &request).await, "accepted");
    request.system = vec![SystemBlock::new("Be long.")];
    assert_eq!(
        verdict(&provider, Dialect::Anthropic, &request).await,
        "Invalid `signature` in `thinking` block"
    );
}
