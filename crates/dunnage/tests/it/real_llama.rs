//! A real model under llama.cpp.

use serde_json::Value;

use crate::support::home::Home;
use crate::support::real::{SMOL, Server, shared};
use crate::support::setups::{DIALECTS, prose};

fn home(server: &Server, api: &str, settings: &str) -> Home {
    let workspace = shared("data/workspaces/english");
    Home::new().with_hub().config(&format!(
        "workspace: {}\nmodels:\n  providers: {{local: {{baseUrl: '{}/v1', api: {api}}}}}\n  aliases:\n    \
         smol: {{provider: local, model: smol, tokenizer: {SMOL}, contextWindow: 2048, maxTokens: 24, {settings}}}\n",
        workspace.display(),
        server.url,
    ))
}

fn ask(home: &Home, prompt: &str) -> Value {
    home.run(&["model", "smol", "--prompt", prompt, "--session", "main", "--json"])
        .succeeds()
        .json()
}

fn assert_answered_and_counted_exactly(answer: &Value) {
    assert!(!answer["reply"].as_str().unwrap().trim().is_empty() || !answer["calls"][0].is_null());
    assert_eq!(answer["report"]["exact"], true);
    assert_eq!(answer["report"]["tokens"], answer["usage"]["input"]);
}

#[test]
#[ignore = "needs llama.cpp and ../shared"]
fn a_small_model_answers_from_a_real_workspace_and_our_count_is_its_own() {
    let server = Server::llama(2_048, &[]);
    for api in DIALECTS {
        let answer = ask(&home(&server, api, ""), "Hello! 你好, who are you?");
        assert_answered_and_counted_exactly(&answer);
        assert!(answer["report"]["tokensBefore"].as_u64().unwrap() > 4_096);
    }
}

#[test]
#[ignore = "needs llama.cpp and ../shared"]
fn tools_are_counted_as_the_template_renders_them() {
    let template = shared("tools/smollm-tools.jinja");
    let server = Server::llama(2_048, &["--chat-template-file", template.to_str().unwrap()]);
    let home = home(&server, DIALECTS[0], "");
    let cached = std::env::home_dir()
        .unwrap()
        .join(".cache/huggingface/hub")
        .join(format!("models--{}", SMOL.replace('/', "--")));
    let snapshot =
        std::fs::read_dir(cached.join("snapshots")).unwrap().next().unwrap().unwrap().path();
    home.write("tokens/tokenizer.json", std::fs::read(snapshot.join("tokenizer.json")).unwrap());
    home.write("tokens/chat_template.jinja", std::fs::read(template).unwrap());
    home.write(
        "config.yaml",
        std::fs::read_to_string(home.path("config.yaml")).unwrap().replace(SMOL, "./tokens"),
    );
    assert_answered_and_counted_exactly(&ask(&home, "Hello"));
}

#[test]
#[ignore = "needs llama.cpp and ../shared"]
fn the_servers_cache_confirms_that_each_request_extends_the_last() {
    let server = Server::llama(2_048, &[]);
    let home =
        home(&server, DIALECTS[0], "contextProfile: {workspaceFiles: [SOUL.md], tools: false}");
    let (mut last, mut epochs) = (0, 0);
    for _ in 0..14 {
        let answer = ask(&home, &prose(50));
        assert_answered_and_counted_exactly(&answer);
        match answer["report"]["epoch"]["started"] {
            Value::Null => {
                assert!(answer["usage"]["cached"].as_u64().unwrap() >= last, "{}", answer["usage"])
            }
            _ => epochs += 1,
        }
        last = answer["usage"]["input"].as_u64().unwrap();
    }
    assert!((2..=3).contains(&epochs), "{epochs}");
}
