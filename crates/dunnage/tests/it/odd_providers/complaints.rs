//! Errors as providers really word them.

use dunnage_core::reply::Failure;
use dunnage_core::wire::Quirk;
use dunnage_engine::provider::Complaint;
use serde_json::json;

fn read(status: u16, text: &str) -> Option<Complaint> {
    let is_body = text.is_empty() || text.starts_with('{');
    let body =
        if is_body { text.to_owned() } else { json!({"error": {"message": text}}).to_string() };
    Complaint::of(&Failure::read(status, body.as_bytes()), &body)
}

/// The window and the prompt that each names, or 0.
#[rustfmt::skip]
const OVERFLOWS: &[(u16, &str, usize, usize)] = &[
    (400, "prompt is too long: 213462 tokens > 200000 maximum", 200_000, 213_462),
    (413, r#"{"type":"error","error":{"type":"request_too_large","message":"Request exceeds the maximum size"}}"#, 0, 0),
    (400, "input length and `max_tokens` exceed context limit: 188059 + 20000 > 200000", 200_000, 188_059),
    (400, "Your input exceeds the context window of this model", 0, 0),
    (400, "This model's maximum context length is 8192 tokens. However, your messages resulted in 9001 tokens.", 8_192, 9_001),
    (400, "This model's maximum context length is 4,097 tokens. However, you requested 5000 tokens (1000 in the messages, 4000 in the completion).", 4_097, 1_000),
    (400, "Requested token count exceeds the model's maximum context length of 131072 tokens", 131_072, 0),
    (400, "litellm.ContextWindowExceededError: ... Context Window exceeded for given call.", 0, 0),
    (400, "Input length (265330) exceeds model's maximum context length (262144).", 262_144, 265_330),
    (400, "This model's maximum context length is 262144 tokens. However, you requested 0 output tokens and your prompt contains at least 262145 input tokens, for a total of at least 262145 tokens.", 262_144, 262_145),
    (400, "This endpoint's maximum context length is 262144 tokens. However, you requested about 284671 tokens (9351 of text input, 13176 of tool input, 262144 in the output).", 262_144, 0),
    (400, "The input (263000 tokens) is longer than the model's context length (262144 tokens).", 262_144, 263_000),
    (400, "request (66202 tokens) exceeds the available context size (65536 tokens), try increasing it", 65_536, 66_202),
    (400, r#"{"error":{"code":400,"message":"too long","type":"exceed_context_size_error","n_prompt_tokens":900,"n_ctx":512}}"#, 512, 900),
    (500, r#"{"error":{"code":500,"message":"too long","type":"exceed_context_size_error","n_ctx":512,"n_prompt_tokens":900}}"#, 512, 0),
    (500, "Context size has been exceeded.", 0, 0),
    (500, "context shift is disabled", 0, 0),
    (400, "The number of tokens to keep from the initial prompt is greater than the context length", 0, 0),
    (400, r#"{"error":"prompt too long; exceeded max context length by 120 tokens"}"#, 0, 0),
    (400, r#"{"error":"the input length exceeds the context length"}"#, 0, 0),
    (400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", 1_048_575, 1_196_265),
    (400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens", 131_072, 537_812),
    (400, "Please reduce the length of the messages or completion", 0, 0),
    (400, "Input is too long for requested model", 0, 0),
    (400, "Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length", 32_768, 40_000),
    (400, "prompt token count of 70000 exceeds the limit of 64000", 64_000, 70_000),
    (400, "invalid params, context window exceeds limit", 0, 0),
    (400, "Your request exceeded model token limit: 262144 (requested: 291351)", 262_144, 0),
    (400, "Range of input length should be [1, 129024]", 129_024, 0),
    (400, r#"{"error":{"code":"1261","message":"Prompt exceeds max length"}}"#, 0, 0),
    (400, r#"{"error":{"code":"1210","message":"tokens in request more than max tokens allowed"}}"#, 0, 0),
    (400, "", 0, 0),
    (413, "", 0, 0),
    (400, "Context overflow: prompt too large for the model (precheck)", 0, 0),
    (400, "prompt is too long: 99999999999999999999999 tokens > 0 maximum", 0, 0),
];

#[test]
fn an_overflow_is_known_with_the_numbers_that_it_names() {
    for &(status, text, window, prompt) in OVERFLOWS {
        let Some(Complaint::Overflow(overflow)) = read(status, text) else { panic!("{text}") };
        let numbers = (overflow.window.unwrap_or(0), overflow.prompt.unwrap_or(0));
        assert_eq!(numbers, (window, prompt), "{text}");
    }
}

#[test]
fn a_rate_limit_is_no_overflow_whatever_its_status() {
    for (status, text) in [
        (400, "ThrottlingException: Too many tokens, please wait before trying again."),
        (400, "request reached organization TPD rate limit, current: 1506556, limit: 1500000"),
        (413, "Request too large for model on tpm: Limit 6000, Requested 9000"),
        (413, "Over 6000 tokens per minute. Please reduce the length of the messages"),
        (429, "prompt is too long: 213462 tokens > 200000 maximum"),
    ] {
        assert_eq!(read(status, text), Some(Complaint::RateLimit), "{text}");
    }
}

#[test]
fn a_lack_of_tools_is_known() {
    for (status, text) in [
        (400, "registry.ollama.ai/library/deepseek-r1:latest does not support tools"),
        (
            400,
            r#""auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"#,
        ),
        (404, "No endpoints found that support tool use."),
        (500, "tools param requires --jinja flag"),
        (400, "Unsupported parameter: 'tools' is not supported with this model."),
    ] {
        assert_eq!(read(status, text), Some(Complaint::NoTools), "{text}");
    }
}

#[test]
fn a_complaint_about_shape_names_the_quirk_that_mends_it() {
    use Quirk::*;
    #[rustfmt::skip]
    let texts = [
        (NoCallsWithoutTools, "The toolConfig field must be defined when using toolUse and toolResult content blocks."),
        (ShortCallIds, "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."),
        (Alternation, "Conversation roles must alternate user/assistant/user/assistant/..."),
        (Alternation, "After the optional system message, conversation roles must alternate user and assistant roles except for tool calls and results."),
        (SystemFirst, "System message must be at the beginning."),
        (NoSystemRole, "System role not supported"),
        (NoDeveloperRole, r#"Unexpected role "developer". Allowed roles are "user" or "assistant""#),
        (StringContent, "messages[1].content must be a string or null"),
        (NoReasoning, "Invalid `signature` in `thinking` block"),
        (ReasoningContent, "The `reasoning_content` in the thinking mode must be passed back to the API."),
        (GrammarSchemas, "JSON schema conversion failed:\nPattern must start with '^' and end with '$'"),
        (GrammarSchemas, "Failed to initialize samplers: failed to parse grammar"),
        (GrammarSchemas, "number of repetitions exceeds sane defaults"),
        (SignedCalls, "Function call is missing a thought_signature in functionCall parts."),
        (GeminiSchemas, r#"Invalid JSON payload received. Unknown name "patternProperties" at"#),
        (GeminiSchemas, r#"Invalid JSON payload received. Unknown name "$ref" at 'tools[0].function_declarations[0]'"#),
        (FlatSchemas, "input_schema does not support oneOf, allOf, or anyOf at the top level"),
    ];
    for (quirk, text) in texts {
        assert_eq!(read(400, text), Some(Complaint::Shape(quirk)), "{text}");
    }
}

/// The fit pairs calls with results before any request leaves, and the last two are the client's choice.
#[test]
fn an_error_that_no_other_request_would_mend_is_passed_on() {
    for text in [
        "unexpected `tool_use_id` found in `tool_result` blocks",
        "`tool_use` ids were found without `tool_result` blocks",
        "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'",
        "No tool call found for function call output with call_id",
        "No user query found in messages.",
        "This model does not support assistant message prefill. The conversation must end with a user message.",
    ] {
        assert_eq!(read(400, text), None, "{text}");
    }
    assert_eq!(read(401, "prompt is too long"), None);
    assert_eq!(read(500, ""), None);
}
