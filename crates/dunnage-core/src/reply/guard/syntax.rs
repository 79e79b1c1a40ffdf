//! The ways in which models write a tool call as text, as their users have reported them.

/// One way of writing a call.
pub(super) struct Syntax {
    /// How it may begin. A space stands for any whitespace or none, and `*` for a name. Each is
    /// long enough that prose which only mentions a marker does not match.
    pub(super) openings: &'static [&'static str],
    pub(super) end: End,
    /// What may follow the end, and belongs to the call.
    pub(super) trailer: &'static str,
    pub(super) shape: Shape,
    /// It is too ordinary to be a call unless it is the whole reply.
    pub(super) stands_alone: bool,
}

#[derive(Clone, Copy)]
pub(super) enum End {
    /// This text.
    Tag(&'static str),
    /// The second time that this text comes, the first being in the opening.
    Closing(&'static str),
    /// The first JSON object or list to close, after this text.
    Json(&'static str),
}

/// How the name and the arguments are read. Each pattern's first group is the name.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// Objects that hold both.
    Objects,
    /// This pattern, then the arguments as JSON.
    NameThenJson(&'static str),
    /// This pattern, then arguments that each match the second, with a key and a value.
    Tags(&'static str, &'static str),
    /// Gemma's, which looks like JSON without the quotes.
    Braces,
}

const fn tagged(openings: &'static [&'static str], end: &'static str, shape: Shape) -> Syntax {
    Syntax { openings, end: End::Tag(end), trailer: "", shape, stands_alone: false }
}

const fn json(
    openings: &'static [&'static str],
    after: &'static str,
    trailer: &'static str,
    shape: Shape,
) -> Syntax {
    Syntax { openings, end: End::Json(after), trailer, shape, stands_alone: false }
}

const QWEN_XML: Shape =
    Shape::Tags(r"<function=([^>\s]+)>", r"(?s)<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>");
const INVOKE: Shape = Shape::Tags(
    r#"invoke name="([^"]+)""#,
    r#"(?s)parameter name="([^"]+)"[^>]*>(.*?)</[^<>]*parameter>"#,
);

pub(super) const SYNTAXES: &[Syntax] = &[
    // Hermes and Qwen 2.5.
    json(&["<tool_call> {", "<tool_call> [ {"], "", "</tool_call>", Shape::Objects),
    // Qwen 3, which leaves out the first tag in about one call of five.
    Syntax {
        trailer: "</tool_call>",
        ..tagged(
            &["<tool_call> <function=*>", "<function=*> <parameter=", "<function=*> </function"],
            "</function>",
            QWEN_XML,
        )
    },
    json(&["<function=*> {"], "", "</function>", Shape::NameThenJson(r"<function=([^>\s]+)>")),
    // GLM.
    tagged(
        &["<tool_call> * <arg_key>", "<tool_call> * </tool_call"],
        "</tool_call>",
        Shape::Tags(
            r"<tool_call>\s*([^<\s]+)",
            r"(?s)<arg_key>(.*?)</arg_key>\s*<arg_value>(.*?)</arg_value>",
        ),
    ),
    // Mistral, new and old.
    json(&["[TOOL_CALLS] *[ARGS]"], "[ARGS]", "", Shape::NameThenJson(r"\]\s*([^\[\s]+)\[ARGS\]")),
    json(
        &["[TOOL_CALLS] *{"],
        "[TOOL_CALLS]",
        "",
        Shape::NameThenJson(r"^\[TOOL_CALLS\]\s*([^{\s]+)"),
    ),
    json(&["[TOOL_CALLS] [ {"], "[TOOL_CALLS]", "", Shape::Objects),
    // Llama 3.
    json(&["<|python_tag|> {"], "", "<|eom_id|>", Shape::Objects),
    // DeepSeek V3, R1 and V3.1.
    tagged(
        &["<｜tool▁calls▁begin｜> <｜tool▁call▁begin｜>"],
        "<｜tool▁calls▁end｜>",
        Shape::NameThenJson(
            r"call▁begin｜>(?:function<｜tool▁sep｜>)?([^<\s]+)(?:<｜tool▁sep｜>|\s*```(?:json)?)",
        ),
    ),
    // DeepSeek V3.2 and later, with each of the bars that servers turn its own into.
    Syntax {
        end: End::Closing("calls>"),
        ..tagged(
            &["<｜DSML｜ *> <", "<|DSML| *> <", "<｜｜DSML｜｜ *> <", "<‖DSML‖ *> <"],
            "",
            INVOKE,
        )
    },
    // OpenAI's harmony.
    json(
        &[
            "<|channel|>commentary to=functions.* <|",
            "<|channel|>commentary to=functions.* json",
            "commentary to=functions.* json",
            "commentary to=functions.* {",
        ],
        "",
        "<|call|>",
        Shape::NameThenJson(r"to=functions\.([\w.-]+)[^{]*"),
    ),
    // Kimi K2.
    tagged(
        &["<|tool_calls_section_begin|> <|tool_call_begin|>"],
        "<|tool_calls_section_end|>",
        Shape::NameThenJson(
            r"<\|tool_call_begin\|>\s*(?:functions\.)?([^:<\s]+)[^<]*<\|tool_call_argument_begin\|>",
        ),
    ),
    // MiniMax, and models that copy Anthropic's old format.
    tagged(&["<minimax:tool_call> <invoke"], "</minimax:tool_call>", INVOKE),
    tagged(&["<function_calls> <invoke"], "</function_calls>", INVOKE),
    // Gemma 4.
    tagged(&["<|tool_call>call:*{"], "<tool_call|>", Shape::Braces),
    json(&["call:*{"], "", "<tool_call|>", Shape::Braces),
    // What models make of a prompt that describes tools in prose.
    json(&["function_calls [ {"], "", "[/OL]", Shape::Objects),
    // GPT's wrapper for parallel calls.
    json(&["{ \"tool_uses\" : ["], "", "", Shape::Objects),
    Syntax { stands_alone: true, ..json(PLAIN, "", "", Shape::Objects) },
    Syntax { stands_alone: true, ..json(FENCED, "", "```", Shape::Objects) },
];

const PLAIN: &[&str] = &[
    r#"{ "name" : "*" , "arguments""#,
    r#"{ "name" : "*" , "parameters""#,
    r#"[ { "name" : "*" , "arguments""#,
    r#"{ "type" : "function" , "name""#,
];
const FENCED: &[&str] = &[
    r#"```json { "name" : "*" , "arguments""#,
    r#"```json { "name" : "*" , "parameters""#,
    r#"```json [ { "name" : "*" , "arguments""#,
    r#"``` { "name" : "*" , "arguments""#,
    r#"```json { "tool_uses""#,
];

/// The most whitespace that a space in an opening stands for, and the longest name.
const LONGEST_GAP: usize = 16;
const LONGEST_NAME: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Match {
    No,
    /// The text ends before it can be told.
    Perhaps,
    Yes,
}

pub(super) fn opens(opening: &str, text: &[u8]) -> Match {
    let mut rest = text;
    for wanted in opening.bytes() {
        let run = |most: usize, test: fn(&u8) -> bool| {
            rest.iter().take(most).take_while(|byte| test(byte)).count()
        };
        let length = match wanted {
            _ if rest.is_empty() => return Match::Perhaps,
            b' ' => Some(run(LONGEST_GAP, u8::is_ascii_whitespace)),
            b'*' => Some(run(LONGEST_NAME, |byte| {
                byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
            }))
            .filter(|&length| length > 0),
            _ => (rest[0] == wanted).then_some(1),
        };
        let Some(length) = length else { return Match::No };
        rest = &rest[length..];
    }
    Match::Yes
}
