//! Requests past each limit, and ten times the usual size below it.

use std::io::Read;

use super::*;

#[test]
#[ignore = "sends 250 MB"]
fn a_body_passes_below_its_limit_and_is_refused_past_it_even_without_a_length() {
    let provider = Provider::new();
    let home = home(&provider, CHAT, "").capped();
    let gateway = Gateway::start(&home);
    let padding = "x".repeat(127 * MIB);
    let body = hello().to_string().replacen('{', &format!(r#"{{"padding":"{padding}","#), 1);
    gateway.post(COMPLETIONS, &body).send().ok();
    assert!(provider.last().bytes.len() > padding.len());

    let mut connection = TcpStream::connect(gateway.address()).unwrap();
    let head =
        format!("POST {COMPLETIONS} HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked");
    write!(connection, "{head}\r\n\r\n").unwrap();
    let chunk = format!("{MIB:x}\r\n{}\r\n", &padding[..MIB]);
    (0..129).for_each(|_| connection.write_all(chunk.as_bytes()).unwrap());
    let mut status = [0; 12];
    connection.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
}

#[test]
fn deep_json_is_refused_and_json_hidden_in_a_string_does_no_harm() {
    let provider = Provider::new();
    let home = home(&provider, CHAT, "").capped();
    let gateway = Gateway::start(&home);
    let nested = |depth: usize| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    for api in DIALECTS {
        let post = |depth| {
            let body = with(asking(api, "Hi"), json!({"tools": [tool(api, "f", "Does it")]}));
            let body = body.to_string().replace(r#"{"type":"string"}"#, &nested(depth));
            gateway.post(&path(api), &body).send()
        };
        post(90).ok();
        post(101).refused(400, "limit of 100");
        post(200_000).refused(400, "limit of 100");
    }
    let call = json!({"id": "c", "type": "function", "function": {"name": "f", "arguments": nested(20_000)}});
    let messages = json!([
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": nested(20_000)},
    ]);
    send(&gateway, CHAT, &with(hello(), json!({"messages": messages})));
    send(&gateway, CHAT, &hello()).ok();
}

#[test]
#[ignore = "counts a million tokens"]
fn ten_times_a_large_request_is_fitted() {
    let provider = Provider::new().window(8192);
    let home = home(&provider, CHAT, "contextWindow: 8192").capped();
    let section = |n| format!("## Bed {n}\nNever flood bed {n}. {}\n\n", prose(100));
    let tools: Value = (0..2_000).map(|n| tool(CHAT, &format!("t{n}"), &prose(40))).collect();
    let mut body = with(hello(), json!({"messages": [], "tools": tools}));
    say(&mut body, "system", &(0..2_000).map(section).collect::<String>());
    for n in 0..20_001 {
        say(&mut body, ["user", "assistant"][n % 2], &format!("Step {n}. {}", prose(30)));
    }
    send(&Gateway::start(&home), CHAT, &body).ok();
    assert!(provider.last().text_of("user").contains("Step 20000."));
}
