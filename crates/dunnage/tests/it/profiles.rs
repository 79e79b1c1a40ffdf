//! Context profiles, from the config to what reaches the provider.

use dunnage_core::count::Counter;
use serde_json::json;

use crate::support::home::Home;
use crate::support::provider::{Provider, Says};
use crate::support::setups::{CHAT, DIALECTS, config, prose};

const NO_TOOLS: &str = "You have no tools: you cannot run commands or read files.";
const RESEARCH: &str = "contextProfile: {workspaceFiles: [USER.md], tools: false, skills: false}";

/// The example home, with every provider replaced by `provider`.
fn example(provider: &Provider) -> Home {
    let home = Home::example();
    let url = provider.url();
    let others = format!(
        "{url}\n    openai: {{baseUrl: '{url}', apiKey: k1}}\n    anthropic: {{baseUrl: '{url}', apiKey: k2}}"
    );
    let yaml = std::fs::read_to_string(home.path("config.yaml"))
        .unwrap()
        .replace("http://127.0.0.1:8080/v1", &others);
    home.config(&yaml)
}

fn workspace_file(home: &Home, name: &str) -> String {
    std::fs::read_to_string(home.path("workspace").join(name)).unwrap().trim_end().to_owned()
}

#[test]
fn debug_context_shows_the_profile_at_work() {
    let run = Home::example()
        .run(&["debug", "context", "--model", "research", "--message", "Hello"])
        .succeeds();
    let head = "=== Context Injection for 'research' ===\nProvider: custom-proxy\nModel: research-model\n\
                Context Profile: {workspaceFiles: [\"USER.md\"], tools: false, skills: false}\n\n\
                Workspace Files (1):\n  ✓ USER.md (loaded, ";
    assert!(run.stdout.starts_with(head), "{}", run.stdout);
    run.prints("Tools (0):\n  ✗ Excluded by contextProfile\n\nSkills (0):\n  ✗ Excluded by contextProfile\n\nEstimated System Prompt: ")
        .prints("(an estimate, o200k_base + 25%)");
}

#[test]
fn loaded_files_are_listed_with_those_that_are_excluded() {
    let list = |alias| {
        Home::example()
            .run(&["debug", "context", "--model", alias, "--show-loaded-files"])
            .succeeds()
    };
    let research =
        list("research").prints("=== Loaded Workspace Files for 'research' ===\n  ✓ USER.md (");
    let orchestrator = list("orchestrator");
    for name in ["AGENTS.md", "SOUL.md", "TOOLS.md", "SKILLS.md"] {
        assert!(
            research.stdout.contains(&format!("  ✗ {name} (excluded)\n")),
            "{}",
            research.stdout
        );
        assert!(orchestrator.stdout.contains(&format!("  ✓ {name} (")), "{}", orchestrator.stdout);
    }
}

#[test]
fn sizes_are_compared_across_models() {
    let run = Home::example().run(&["analyze-prompt-size", "--all-models"]).succeeds();
    let rows: Vec<Vec<&str>> =
        run.stdout.lines().map(|line| line.split('|').map(str::trim).take(4).collect()).collect();
    assert_eq!(rows[0], ["Model", "Context Profile", "Files", "Tools"]);
    let expected = [
        ["orchestrator", "full", "5", "6"],
        ["research", "minimal", "1", "0"],
        ["coding", "partial", "3", "6"],
        ["chat", "minimal", "1", "0"],
    ];
    assert_eq!(rows[2..6], expected);
    run.prints("Total potential savings: ").prints("Savings per request (research/chat): ~");
}

#[test]
fn an_overflow_is_shown_before_the_fit_and_gone_after_it() {
    let home = Home::new()
        .config(&config(&Provider::new(), CHAT, &[("small", "contextWindow: 2048")]))
        .file("AGENTS.md", prose(4_000));
    let run = home
        .run(&["analyze-prompt-size", "--model", "small"])
        .succeeds()
        .prints("Model 'small-model' context window: 2,048 tokens");
    let (before, after) = run.stdout.split_once("After").unwrap();
    assert!(
        before.contains("Warning: Estimated system prompt size: 4,")
            && before.contains("tokens (OVERFLOW)"),
        "{before}"
    );
    assert!(after.contains("AGENTS.md (TRUNCATED)") && !after.contains("OVERFLOW"), "{after}");
}

#[test]
fn asking_a_chat_only_model_for_a_tool_is_refused_before_any_request() {
    let provider = Provider::new();
    let run = example(&provider)
        .run(&["model", "research", "--prompt", "Use the bash tool to list files"])
        .fails();
    assert_eq!(run.stdout, "[research via custom-proxy]\n");
    run.notes("Error: Tool injection disabled for model 'research'\ncontextProfile.tools = false\nThis model does not support tool calls.")
        .notes("TOOL_CALL_UNSUPPORTED")
        .notes("Hint: Switch to 'orchestrator' for tool-enabled operations.");
    assert!(provider.requests().is_empty());
}

#[test]
fn a_chat_only_model_gets_its_file_the_message_and_at_most_33_tokens_more() {
    let provider = Provider::new()
        .chat_only()
        .script([Says::text("I cannot run commands.\nPaste the output.")]);
    let home = example(&provider);
    home.run(&["model", "research", "--prompt", "Run ls -la for me"])
        .succeeds()
        .prints("[research via custom-proxy]\n> I cannot run commands.\n> Paste the output.\n");

    let user = workspace_file(&home, "USER.md");
    let messages = json!([
        {"role": "system", "content": format!("## USER.md\n{user}\n\n{NO_TOOLS}")},
        {"role": "user", "content": "Run ls -la for me"},
    ]);
    let expected = json!({"model": "research-model", "messages": messages, "max_tokens": 1024, "stream": true, "stream_options": {"include_usage": true}});
    assert_eq!(provider.last().body, expected);

    let counter = Counter::cl100k();
    let report =
        home.run(&["debug", "context", "--model", "chat", "--message", "Hello", "--json"]).json();
    let added =
        report["tokens"].as_u64().unwrap() as usize - counter.text(&user) - counter.text("Hello");
    assert!(report["exact"] == true && added <= 33, "{added}");
}

#[test]
fn each_model_is_sent_its_own_files_identity_first() {
    let provider = Provider::new();
    let home = example(&provider);
    let headings = |alias| {
        home.run(&["model", alias, "--prompt", "Hello"]).succeeds();
        let system = provider.last().text_of("system");
        system
            .lines()
            .filter_map(|line| line.strip_prefix("## ")?.strip_suffix(".md"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(headings("orchestrator"), "SOUL AGENTS USER TOOLS SKILLS");
    assert_eq!(headings("coding"), "AGENTS USER TOOLS");
    assert_eq!(
        provider.last().tool_names(),
        ["bash", "read_file", "write_file", "local_time", "days_between", "memory_search"]
    );
    assert!(provider.last().text_of("system").contains("(skills/trip-planner/SKILL.md)"));
    assert_eq!(headings("chat"), "USER");
}

#[test]
fn debug_context_shows_the_body_that_is_sent_in_every_dialect() {
    for api in DIALECTS {
        let provider = Provider::new().window(4_096);
        let home = Home::new().config(&config(&provider, api, &[("m", "contextWindow: 4096")]));
        let home =
            home.file("AGENTS.md", format!("# One\n{}\n# Two\n{}", prose(1_700), prose(1_700)));
        let shown =
            home.run(&["debug", "context", "--message", "Hello", "--json"]).succeeds().json();
        assert!(!home.path("dunnage").exists());
        home.run(&["model", "m", "--prompt", "Hello"]).succeeds().notes("AGENTS.md is TRUNCATED");
        assert_eq!(shown["request"], provider.last().body);
    }
}

#[test]
fn an_alias_without_a_profile_gets_everything() {
    let provider = Provider::new();
    let home = Home::new()
        .config(&config(&provider, CHAT, &[("legacy", "")]))
        .file("SOUL.md", "Calm.")
        .file("TOOLS.md", "Notes.");
    home.run(&["debug", "context", "--model", "legacy"])
        .prints("Context Profile: undefined (using defaults)")
        .prints("Window: unknown");
    home.run(&["model", "legacy", "--prompt", "Hi"]).succeeds();
    assert!(provider.last().text_of("system").contains("## TOOLS.md\nNotes."));
    assert_eq!(provider.last().tool_names(), ["bash", "read_file", "write_file"]);
}

#[test]
fn a_missing_file_is_a_warning_until_none_is_found() {
    let profile = "contextProfile: {workspaceFiles: [USER.md, GUIDE.md]}";
    let home = Home::new().config(&config(&Provider::new(), CHAT, &[("m", profile)]));
    let folder = home.path("").display().to_string();
    home.run(&["debug", "context"])
        .fails()
        .notes("Error: Workspace file 'USER.md'")
        .notes(&folder)
        .notes("WORKSPACE_FILE_NOT_FOUND");
    home.write("USER.md", "Likes tea.");
    home.run(&["debug", "context"])
        .succeeds()
        .prints("✗ GUIDE.md (not found)")
        .notes("Warning: Workspace file 'GUIDE.md' not found");
}

#[test]
fn a_proxy_that_refuses_tools_works_once_they_are_off() {
    let provider = Provider::new().chat_only();
    let home = Home::new()
        .config(&config(&provider, CHAT, &[("on", ""), ("off", RESEARCH)]))
        .file("USER.md", "Likes tea.");
    home.run(&["model", "on", "--prompt", "Hi"]).fails().notes("'tools' is not supported");
    home.run(&["model", "off", "--prompt", "Hi"]).succeeds();
}

#[test]
fn a_file_gives_the_same_request_however_it_was_saved() {
    let text = "# Über\nLikes tea.\n\n## Rules\nNever guess.\n";
    let request = |name: &str, bytes: Vec<u8>| {
        let home = Home::new()
            .config("models: {aliases: {m: {provider: openai, model: gpt-4o}}}")
            .file(name, bytes);
        home.run(&["debug", "context", "--json"]).succeeds().json()["request"].clone()
    };
    let clean = request("USER.md", text.into());
    let crlf = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(request("user.md", crlf.clone().into()), clean);
    assert_eq!(request("User.MD", crlf.encode_utf16().flat_map(u16::to_le_bytes).collect()), clean);
}

#[test]
fn failures_are_one_plain_line_without_the_key() {
    let provider = Provider::new()
        .script([Says::error(401, "Incorrect API key provided: sk-very-secret-1234")]);
    let yaml = config(&provider, CHAT, &[("m", "contextWindow: 1024")])
        .replace("api: ", "apiKey: '${KEY}', api: ");
    let home = Home::new().config(&yaml).env("KEY", "sk-very-secret-1234");
    let refused = home
        .run(&["model", "m", "--prompt", "Hi"])
        .fails()
        .notes("refused the request (401)")
        .never_shows("very-secret");
    assert_eq!(refused.stderr.lines().count(), 1);
    home.run(&["model", "m", "--prompt", &prose(2_000)]).fails().notes("CONTEXT_EXCEEDS_WINDOW");
    home.run(&["model", "n", "--prompt", "Hi"]).fails().notes("'n'").notes("m");
    drop(provider);
    let unreachable = home
        .run(&["model", "m", "--prompt", "Hi"])
        .fails()
        .notes("provider fake cannot be reached");
    assert_eq!(unreachable.stderr.lines().count(), 1);
}

#[test]
fn a_connection_that_closes_before_any_answer_is_tried_once_more() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let home = Home::new().config(&format!(
        "models: {{providers: {{p: {{baseUrl: '{url}'}}}}, aliases: {{m: {{provider: p}}}}}}"
    ));
    let closing = std::thread::spawn(move || {
        listener.incoming().take(2).for_each(|connection| drop(connection.unwrap().peek(&mut [0])));
        listener
    });
    home.run(&["model", "m", "--prompt", "Hi"]).fails().notes("cannot be reached");
    assert!(closing.is_finished());
}

#[test]
fn escape_codes_in_a_reply_do_not_reach_the_terminal() {
    let provider = Provider::new().script([Says::text("a\u{1b}]0;title\u{7}b")]);
    let home = Home::new().config(&config(&provider, CHAT, &[("m", "")]));
    home.run(&["model", "m", "--prompt", "Hi"]).succeeds().prints("title").never_shows("\u{1b}");
}
