//! What real providers refuse, in their own words.

use std::collections::{HashMap, HashSet};

use super::received::{Api, Block, Prefix, Received, Turn, list};

const MESSAGE_TOKENS: usize = 3;

/// What OpenAI charges for an image at low detail.
const IMAGE_TOKENS: usize = 85;

#[derive(Default)]
pub(super) struct Rules {
    pub window: Option<usize>,
    pub is_chat_only: bool,
    pub must_alternate: bool,
    /// A long conversation sends the same texts again and again.
    counts: HashMap<String, usize>,
}

type Verdict = Result<(), String>;

fn refuse_if(is_broken: bool, message: &str) -> Verdict {
    if is_broken { Err(message.into()) } else { Ok(()) }
}

impl Rules {
    pub(super) fn count(&mut self, request: &Received) -> usize {
        let tools: usize =
            list(&request.body["tools"]).iter().map(|tool| self.text(&tool.to_string())).sum();
        tools
            + request
                .turns
                .iter()
                .map(|turn| MESSAGE_TOKENS + self.blocks(&turn.blocks))
                .sum::<usize>()
    }

    fn blocks(&mut self, blocks: &[Block]) -> usize {
        let count = |block: &Block| match block {
            Block::Text(text) | Block::Thinking { text, .. } => self.text(text),
            Block::Call { name, arguments, .. } => self.text(name) + self.text(arguments),
            Block::Result { blocks, .. } => self.blocks(blocks),
            Block::Image => IMAGE_TOKENS,
            Block::Unknown(_) => 0,
        };
        blocks.iter().map(count).sum()
    }

    fn text(&mut self, text: &str) -> usize {
        if !self.counts.contains_key(text) {
            self.counts.insert(text.into(), bpe_openai::o200k_base().count(text));
        }
        self.counts[text]
    }

    pub(super) fn check(&self, request: &Received) -> Verdict {
        refuse_if(!request.body["model"].is_string(), "you must provide a model parameter")?;
        self.check_tools(request)?;
        check_blocks(request)?;
        if !request.body["previous_response_id"].is_string() {
            check_pairs(request)?;
            self.check_roles(request)?;
        }
        if request.api == Api::Anthropic {
            check_anthropic(request)?;
        }
        self.check_window(request)
    }

    fn check_tools(&self, request: &Received) -> Verdict {
        let has = |field: &str| request.body.get(field).is_some();
        refuse_if(
            has("tools") && list(&request.body["tools"]).is_empty(),
            "Invalid 'tools': empty array. Expected an array with minimum length 1, but got an empty array instead.",
        )?;
        for field in ["tool_choice", "parallel_tool_calls"] {
            let message = format!(
                "Invalid value for '{field}': '{field}' is only allowed when 'tools' are specified."
            );
            refuse_if(has(field) && !has("tools"), &message)?;
        }
        let has_calls = all_blocks(request)
            .any(|block| matches!(block, Block::Call { .. } | Block::Result { .. }));
        refuse_if(
            self.is_chat_only && (has("tools") || has_calls),
            "Unsupported parameter: 'tools' is not supported with this model.",
        )
    }

    fn check_roles(&self, request: &Received) -> Verdict {
        let roles: Vec<_> = request.turns.iter().map(|turn| turn.role.as_str()).collect();
        let conversation = roles.strip_prefix(&["system"]).unwrap_or(&roles);
        let has_system_role = request.api != Api::Anthropic;
        refuse_if(
            has_system_role && conversation.contains(&"system"),
            "System message must be at the beginning.",
        )?;
        let mut written =
            list(&request.body["messages"]).iter().filter_map(|message| message["role"].as_str());
        if !has_system_role
            && let Some(role) = written.find(|role| !matches!(*role, "user" | "assistant"))
        {
            return Err(format!(
                r#"Unexpected role "{role}". Allowed roles are "user" or "assistant""#
            ));
        }
        refuse_if(!conversation.contains(&"user"), "No user query found in messages.")?;
        let repeats = |role: &str| conversation.windows(2).any(|pair| pair == [role, role]);
        refuse_if(
            conversation[0] != "user"
                || repeats("assistant")
                || self.must_alternate && repeats("user"),
            "Conversation roles must alternate user/assistant/user/assistant/...",
        )?;
        refuse_if(
            conversation.ends_with(&["assistant"]),
            "This model does not support assistant message prefill. The conversation must end with a user message.",
        )
    }

    fn check_window(&self, request: &Received) -> Verdict {
        let (prompt, reply) = (request.prompt_tokens, request.reply_limit().unwrap_or(0));
        let Some(window) = self.window.filter(|window| prompt + reply > *window) else {
            return Ok(());
        };
        Err(match request.api {
            Api::Chat => format!(
                "This model's maximum context length is {window} tokens. However, you requested {reply} output tokens \
                 and your prompt contains at least {prompt} input tokens, for a total of at least {} tokens.",
                prompt + reply
            ),
            Api::Responses => "Your input exceeds the context window of this model".into(),
            Api::Anthropic if prompt > window => {
                format!("prompt is too long: {prompt} tokens > {window} maximum")
            }
            Api::Anthropic => format!(
                "input length and `max_tokens` exceed context limit: {prompt} + {reply} > {window}"
            ),
        })
    }
}

fn all_blocks(request: &Received) -> impl Iterator<Item = &Block> {
    request.turns.iter().flat_map(|turn| &turn.blocks)
}

fn check_blocks(request: &Received) -> Verdict {
    for block in all_blocks(request) {
        match block {
            Block::Unknown(kind) => return Err(format!("Invalid value: '{kind}'.")),
            Block::Result { blocks, .. } if request.api == Api::Chat => refuse_if(
                blocks.iter().any(|block| matches!(block, Block::Image)),
                "Image URLs are only allowed for messages with role 'user'",
            )?,
            _ => {}
        }
    }
    Ok(())
}

/// Every call is answered once, before anything else is said.
fn check_pairs(request: &Received) -> Verdict {
    let (unanswered, unasked) = match request.api {
        Api::Chat => (
            "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'",
            "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'",
        ),
        Api::Responses => (
            "No tool output found for function call",
            "No tool call found for function call output with call_id",
        ),
        Api::Anthropic => (
            "`tool_use` ids were found without `tool_result` blocks",
            "unexpected `tool_use_id` found in `tool_result` blocks",
        ),
    };
    let mut open = HashSet::new();
    for Turn { role, blocks } in &request.turns {
        for block in blocks {
            match block {
                Block::Result { id, .. } => refuse_if(!open.remove(id), unasked)?,
                _ => refuse_if(!open.is_empty(), unanswered)?,
            }
        }
        refuse_if(role != "tool" && !open.is_empty(), unanswered)?;
        open.extend(
            blocks.iter().filter_map(|block| {
                if let Block::Call { id, .. } = block { Some(id) } else { None }
            }),
        );
    }
    refuse_if(!open.is_empty(), unanswered)
}

fn check_anthropic(request: &Received) -> Verdict {
    refuse_if(
        !request.headers.contains_key("anthropic-version"),
        "anthropic-version: header is required",
    )?;
    let limit = request.body["max_tokens"].as_u64().ok_or("max_tokens: Field required")?;
    if let Some(budget) = request.body["thinking"]["budget_tokens"].as_u64() {
        refuse_if(
            budget < 1024,
            "thinking.budget_tokens: Input should be greater than or equal to 1024",
        )?;
        refuse_if(budget >= limit, "`max_tokens` must be greater than `thinking.budget_tokens`")?;
    }
    let (mut prefix, mut ids) = (Prefix::new(request), HashSet::new());
    for turn in &request.turns {
        refuse_if(turn.blocks.is_empty(), "all messages must have non-empty content")?;
        for block in &turn.blocks {
            match block {
                Block::Text(text) => {
                    refuse_if(text.trim().is_empty(), "text content blocks must be non-empty")?
                }
                Block::Thinking { text, signature } => {
                    refuse_if(
                        *signature != prefix.clone().sign(text),
                        "Invalid `signature` in `thinking` block",
                    )?;
                }
                Block::Call { id, .. } => {
                    let is_plain =
                        id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
                    refuse_if(
                        id.is_empty() || !is_plain,
                        "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
                    )?;
                    refuse_if(!ids.insert(id), "`tool_use` ids must be unique")?;
                }
                _ => {}
            }
        }
        prefix.extend(turn);
    }
    Ok(())
}
