use dunnage_core::count::{Count, OpenModel};
use dunnage_core::fit::FitError;

use super::*;

fn request(messages: Value) -> Request {
    Dialect::Chat
        .decode_request(json!({"model": "m", "messages": messages}).to_string().into())
        .unwrap()
}

#[test]
fn known_tokenizers_are_exact_and_others_an_estimate_with_a_margin() {
    let request = request(json!([{"role": "user", "content": "お誕生日おめでとう"}]));
    assert_eq!(Counter::o200k().request(&request), Count::exact(8 + 7));
    assert_eq!(Counter::cl100k().request(&request), Count::exact(9 + 7));
    assert_eq!(Counter::estimating().request(&request), Count::estimate(10 + 7));
}

#[test]
fn an_image_is_counted_by_its_pixels_and_not_by_its_base64() {
    let one_pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ";
    let count = |data: String| {
        let image = json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{data}")}});
        COUNTER.request(&request(json!([{"role": "user", "content": [image]}])))
    };
    assert_eq!(count(format!("{one_pixel}{}", "AAAA".repeat(100_000))), Count::estimate(255 + 7));
    assert_eq!(count("AAAA".repeat(100_000)), Count::estimate(1_600 + 7));
}

#[test]
fn an_open_model_is_counted_through_its_chat_template() {
    let tokenizer = json!({
        "version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"},
    });
    let template = "{% for m in messages %}start {{ m.role }} {{ m.content.strip() }} end {% endfor %}{{ {'a': [1, 2]} | tojson }}";
    let counter = |template| {
        Counter::open_model(
            OpenModel::new("words", tokenizer.to_string().as_bytes(), None, template).unwrap(),
        )
    };
    let request = request(
        json!([{"role": "developer", "content": "be brief"}, {"role": "user", "content": "hello"}]),
    );
    assert_eq!(counter(Some(template)).request(&request), Count::exact(5 + 4 + 3));
    assert!(!counter(None).request(&request).exact);
}

#[test]
fn a_reply_limit_as_large_as_the_window_is_clamped_and_the_history_stays() {
    let policy = policy(4_096);
    let mut draft = draft(
        &policy,
        vec![Message::user(prose(900)), Message::assistant(prose(900)), Message::user("ok")],
    );
    draft.request.reply_limit = Some(4_096);
    let fitted = fitted(&draft, &policy);
    assert_eq!(fitted.request.messages.len(), 3);
    assert_eq!(fitted.request.reply_limit, Some(4_096 - fitted.report.tokens));
}

#[test]
fn a_message_that_cannot_fit_is_an_error_with_the_arithmetic() {
    let policy = policy(1_000);
    let error =
        fit(&draft(&policy, vec![Message::user(prose(900))]), &policy, &COUNTER).unwrap_err();
    assert!(matches!(error, FitError::ContextExceedsWindow(_)));
    assert!(
        error.to_string().contains("907 tokens")
            && error.to_string().contains("750 (1000 in its window - 250"),
        "{error}"
    );
}
