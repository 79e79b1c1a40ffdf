use dunnage_core::{Counter, Dialect, Draft, Policy, fit};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let history =
        r#"{"role": "user", "content": "Tea?"}, {"role": "assistant", "content": "Yes."},"#;
    let body = format!(
        r#"{{"model": "small", "messages": [{} {{"role": "user", "content": "And now?"}}]}}"#,
        history.repeat(500)
    );

    let policy = Policy::new("small", Dialect::Chat).with_window(2048);
    let counter = Counter::o200k();
    let draft = Draft::new(Dialect::Chat.decode_request(body.into())?, &policy);
    let fitted = fit(&draft, &policy, &counter)?;
    let to_send = Dialect::Chat.encode_request(&fitted.request)?;

    let report = fitted.report;
    println!(
        "{} tokens became {}, in {} bytes",
        report.tokens_before,
        report.tokens,
        to_send.len()
    );
    assert!(report.tokens_before > 2048 && report.tokens <= 2048);
    Ok(())
}
