//! Learning a window from a refusal, and a count from usage.

use serde_json::{Value, json};

use super::{CHAT_PATH, conversation, home, inspect, says};
use crate::support::gateway::Gateway;
use crate::support::provider::{Provider, Received, Says};
use crate::support::setups::{CHAT, DIALECTS, is_summary_request, prose};

const TOO_LARGE: &str = "contextWindow: 131072, maxTokens: 100";
const TOO_LONG: &str = "prompt is too long: 5000 tokens > 2048 maximum";

/// A whole reply that reports this usage.
fn counting(prompt: usize, output: usize, finish: &str) -> Says {
    let message = says("assistant", if output == 0 { "" } else { "OK" });
    let usage = json!({"prompt_tokens": prompt, "completion_tokens": output});
    let body = json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage});
    Says::raw(200, body.to_string())
}

fn asked(provider: &Provider) -> Vec<usize> {
    let requests = provider.requests().into_iter().filter(|request| !is_summary_request(request));
    requests.map(|request| request.prompt_tokens).collect()
}

#[test]
fn an_overflow_is_refitted_before_the_client_sees_it_and_the_window_is_remembered() {
    for api in DIALECTS {
        let provider = Provider::new().window(2_048);
        let home = home(&provider, api, TOO_LARGE);
        let gateway = Gateway::start(&home);
        let reply = gateway.post(CHAT_PATH, &conversation(2_400)).send().ok();
        assert_eq!(reply.json()["choices"][0]["message"]["content"], "OK");
        assert!(provider.last().text_of("system").starts_with("Sign as Wren."));

        let report = gateway.report(&reply);
        assert!(report["window"].as_u64().unwrap() <= 2_048, "{api}");
        assert!(report["windowSource"].as_str().unwrap().starts_with("learnt"));
        gateway.post(CHAT_PATH, &conversation(4_000)).send().ok();
        assert_eq!(provider.rejections().len(), 1, "{api}");
        assert_eq!(inspect(&home)["window"], report["window"]);
    }
}

#[test]
fn a_learnt_window_lasts_an_hour_and_only_for_its_address() {
    let provider = Provider::new().window(2_048);
    let home = home(&provider, CHAT, TOO_LARGE);
    home.run(&["model", "m", "--prompt", &prose(3_000)]).fails().notes("CONTEXT_EXCEEDS_WINDOW");
    home.run(&["debug", "context"]).succeeds().prints("2,048 tokens (learnt from the provider");

    let config = std::fs::read_to_string(home.path("config.yaml")).unwrap();
    home.write("config.yaml", config.replace("/v1", "/v2"));
    assert_eq!(inspect(&home)["window"], 131_072);
    home.write("config.yaml", config);

    let file = "dunnage/providers.json";
    let mut known: Value =
        serde_json::from_slice(&std::fs::read(home.path(file)).unwrap()).unwrap();
    let model = known.as_object_mut().unwrap().values_mut().next().unwrap();
    let then = jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() - 3_601).unwrap();
    model["learnt"][0]["at"] = then.to_string().into();
    home.write(file, known.to_string());
    assert_eq!(inspect(&home)["window"], 131_072);
    home.write(file, "{broken");
    assert_eq!(inspect(&home)["window"], 131_072);
}

#[test]
fn retries_are_smaller_each_time_and_bounded_and_teach_nothing_if_they_fail() {
    let provider = Provider::new().respond(|request| match is_summary_request(request) {
        true => Says::text("Gardens."),
        false => Says::error(400, "Your input exceeds the context window of this model"),
    });
    let home = home(&provider, CHAT, TOO_LARGE);
    let reply = Gateway::start(&home).post(CHAT_PATH, &conversation(40_000)).send();
    reply.refused(400, "Your input exceeds");
    let sizes = asked(&provider);
    assert!(sizes.len() == 5 && sizes.is_sorted_by(|a, b| a > b), "{sizes:?}");
    assert_eq!(inspect(&home)["window"], 131_072);
}

#[test]
fn a_rate_limit_is_passed_on_at_once() {
    let provider = Provider::new().respond(|_| Says::error(413, "Over 6000 tokens per minute"));
    let gateway = Gateway::start(&home(&provider, CHAT, TOO_LARGE));
    gateway.post(CHAT_PATH, &conversation(2_000)).send().refused(413, "tokens per minute");
    assert_eq!(provider.requests().len(), 1);
}

/// A stream that opens, says `text`, and then fails as too long.
fn failing_after(text: &str) -> Says {
    let opening = json!({"id": "a", "choices": [{"delta": says("assistant", text)}]});
    let error = json!({"error": {"message": TOO_LONG, "code": 400}});
    Says::raw(200, format!("data: {opening}\n\ndata: {error}\n\n"))
}

fn when_long(refusal: Says) -> impl FnMut(&Received) -> Says {
    move |request| if request.prompt_tokens > 2_048 { refusal.clone() } else { Says::text("OK") }
}

#[test]
fn an_overflow_after_a_200_is_retried_only_if_nothing_was_said() {
    let mut request = conversation(5_000);
    request["stream"] = true.into();
    for refusal in [failing_after(""), counting(2_048, 0, "length")] {
        let provider = Provider::new().respond(when_long(refusal));
        let home = home(&provider, CHAT, TOO_LARGE);
        let reply = Gateway::start(&home).post(CHAT_PATH, &request).send().ok();
        assert!(reply.body.contains("OK") && !reply.body.contains("error"), "{}", reply.body);
        assert_eq!(inspect(&home)["window"], 2_048);
    }

    let provider = Provider::new().respond(when_long(failing_after("Half")));
    let gateway = Gateway::start(&home(&provider, CHAT, TOO_LARGE));
    let reply = gateway.post(CHAT_PATH, &request).send().ok();
    assert!(reply.body.contains("Half") && reply.body.contains(TOO_LONG), "{}", reply.body);
    assert_eq!(provider.requests().len(), 1);
}

#[test]
fn a_provider_that_counts_more_than_we_do_is_fitted_by_its_own_count() {
    let provider = Provider::new().respond(|request| match request.prompt_tokens * 3 / 2 {
        theirs @ 4_001.. => {
            Says::error(400, format!("prompt is too long: {theirs} tokens > 4000 maximum"))
        }
        theirs => counting(theirs, 1, "stop"),
    });
    let settings = "contextWindow: 4000, maxTokens: 100";
    let refused_first = Gateway::start(&home(&provider, CHAT, settings));
    refused_first.post(CHAT_PATH, &conversation(3_000)).send().ok();
    assert_eq!(asked(&provider).len(), 2);

    let home = home(&provider, CHAT, settings);
    let gateway = Gateway::start(&home);
    gateway.post(CHAT_PATH, &conversation(1_200)).send().ok();
    let report = gateway.report(&gateway.post(CHAT_PATH, &conversation(3_000)).send().ok());
    assert_eq!(asked(&provider).len(), 4, "usage had taught it, so nothing was refused");
    assert_eq!(report["tokenizer"], "o200k_base, calibrated to 150%");
    assert_eq!((&report["exact"], &report["window"]), (&json!(false), &json!(4_000)));
}

#[test]
fn a_prompt_that_was_cut_in_silence_is_noticed_and_the_next_one_fits() {
    let loaded = json!({"models": [{"name": "m-model:latest", "context_length": 1_024}]});
    let provider = Provider::new()
        .beside("/api/ps", loaded)
        .respond(|request| counting(request.prompt_tokens.min(1_024), 1, "stop"));
    let home = home(&provider, CHAT, TOO_LARGE);
    home.run(&["model", "m", "--prompt", &prose(3_000)]).succeeds().notes("a window of 1024");
    assert_eq!(inspect(&home)["window"], 1_024);
}
