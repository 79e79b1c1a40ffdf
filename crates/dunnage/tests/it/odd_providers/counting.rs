//! Counts that a guess from the number of characters gets wrong.

use serde_json::{Value, json};

use super::{CHAT_PATH, home, says};
use crate::support::gateway::Gateway;
use crate::support::home::Home;
use crate::support::provider::{Provider, Says};
use crate::support::setups::{ANTHROPIC, config};

#[test]
fn dense_text_under_an_unknown_tokenizer_neither_overflows_nor_is_cut_needlessly() {
    let provider = Provider::new().window(4_096);
    let config =
        config(&provider, "openai-completions", &[("m", "contextWindow: 4096, maxTokens: 100")]);
    let gateway =
        Gateway::start(&Home::new().config(&config.replace("tokenizer: o200k_base,", "")));
    for text in [
        "港口的工人把货物固定好了，船才离开码头。",
        "7f3a9c21-e04b-4d1a-9b77-03c5e8aa41f2 ",
        "Zm9vK3gvUTlhSjd3TXo0",
    ] {
        let (text, counter) = (text.repeat(4), bpe_openai::o200k_base());
        for (tokens, fits) in [(2_600, true), (9_000, false)] {
            let roles = ["user", "assistant"].into_iter().cycle();
            let count = tokens / (counter.count(&text) + 3) / 2 * 2 + 1;
            let messages: Vec<Value> = roles.take(count).map(|role| says(role, &text)).collect();
            gateway.post(CHAT_PATH, &json!({"model": "m", "messages": messages})).send().ok();
            assert_eq!(provider.last().turns.len() == count, fits, "{text}");
        }
    }
    assert_eq!(provider.rejections(), [""; 0]);
}

#[test]
fn the_size_of_a_tool_loop_is_its_last_calls_with_what_was_cached() {
    let read = Says::call("read_file", json!({"path": "a.md"}));
    let provider = Provider::new().script([read, Says::text("Done.").cached(50)]);
    let home = home(&provider, ANTHROPIC, "");
    let answer = home.run(&["model", "m", "--prompt", "Read a.md", "--json"]).succeeds().json();
    assert_eq!(answer["usage"]["input"], provider.last().prompt_tokens);
    assert_eq!(answer["usage"]["cached"], 50);
}
