//! Calls that a model writes as text, through `model`.

use crate::support::home::Home;
use crate::support::provider::{Provider, Says};
use crate::support::setups::{DIALECTS, config};

const WRITTEN: &str =
    "function_calls\n[{\"name\": \"read_file\", \"arguments\": {\"path\": \"USER.md\"}}]\n[/OL]";

fn home(provider: &Provider, api: &str) -> Home {
    Home::new()
        .config(&config(
            provider,
            api,
            &[("talker", "contextProfile: {tools: false}"), ("doer", "")],
        ))
        .file("USER.md", "Likes tea.")
}

#[test]
fn a_clean_reply_from_a_chat_only_model_gets_its_verdict() {
    let provider = Provider::new();
    let verdict = "\n\n✓ No tool hallucinations detected\n✓ Response format: conversation (expected)\n✓ No function_call syntax in response\n";
    home(&provider, DIALECTS[0])
        .run(&["model", "talker", "--prompt", "Run ls -la for me"])
        .succeeds()
        .prints(verdict);
}

#[test]
fn an_invented_call_is_tried_again_once_and_never_shown() {
    for api in DIALECTS {
        let provider = Provider::new().script([
            Says::text(WRITTEN),
            Says::text("I cannot."),
            Says::text(WRITTEN),
            Says::text(WRITTEN),
        ]);
        let home = home(&provider, api);
        let ask =
            || home.run(&["model", "talker", "--prompt", "Read it"]).never_shows("function_calls");
        ask()
            .succeeds()
            .prints("> I cannot.")
            .prints("✗ Tool hallucination")
            .never_shows("No tool hallucinations");
        assert!(provider.last().text_of("user").contains("write no tool call"));
        ask()
            .fails()
            .notes("TOOL_CALL_UNSUPPORTED: Tool 'read_file' is not available for model 'talker'");
        assert_eq!(provider.requests().len(), 4);
    }
}

#[test]
fn a_reply_that_was_partly_shown_is_never_asked_for_again() {
    let provider = Provider::new()
        .script([Says::text("I'll run that for you. function_calls\n[{\"name\": \"bash\"")]);
    let run = home(&provider, DIALECTS[0]).run(&["model", "talker", "--prompt", "Run ls"]);
    run.fails().notes("MALFORMED_FUNCTION_CALL").never_shows("function_calls");
    assert_eq!(provider.requests().len(), 1);
}

#[test]
fn a_written_call_from_a_model_with_tools_is_run() {
    for api in DIALECTS {
        let provider = Provider::new().script([Says::text(WRITTEN), Says::text("Tea.")]);
        home(&provider, api)
            .run(&["model", "doer", "--prompt", "Read it"])
            .succeeds()
            .never_shows("function_calls");
        assert!(provider.last().text_of("tool").contains("Likes tea."));
    }
}
