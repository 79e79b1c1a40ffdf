//! Token counts. OpenAI's prompt count includes cached tokens; Anthropic's leaves them out.

use serde_json::{Value, json};

use crate::json::Json;
use crate::reply::Usage;
use crate::wire::Dialect;

impl Dialect {
    pub(crate) fn decode_usage(self, usage: &Value) -> Option<Usage> {
        let count = |value: &Value| value.as_u64().unwrap_or(0).min(u32::MAX.into()) as usize;
        let (input, output) = self.usage_fields();
        usage.get(input).or(usage.get(output))?;
        let detail = |field: &str, name: &str| count(&usage[format!("{field}_details")][name]);
        let mut counts = Usage {
            input: count(&usage[input]),
            cached: detail(input, "cached_tokens"),
            cache_written: detail(input, "cache_write_tokens"),
            output: count(&usage[output]),
            reasoning: detail(output, "reasoning_tokens"),
        };
        if self == Self::Anthropic {
            counts.cached = count(&usage["cache_read_input_tokens"]);
            counts.cache_written = count(&usage["cache_creation_input_tokens"]);
            counts.input += counts.cached + counts.cache_written;
        }
        Some(counts)
    }

    pub(crate) fn encode_usage(self, usage: Usage) -> Json {
        let (input, output) = self.usage_fields();
        Json::from(match self {
            Self::Chat | Self::Responses | Self::Ollama => json!({
                input: usage.input,
                output: usage.output,
                "total_tokens": usage.input + usage.output,
                format!("{input}_details"): {"cached_tokens": usage.cached},
                format!("{output}_details"): {"reasoning_tokens": usage.reasoning},
            }),
            Self::Anthropic => json!({
                input: usage.input.saturating_sub(usage.cached + usage.cache_written),
                "cache_creation_input_tokens": usage.cache_written,
                "cache_read_input_tokens": usage.cached,
                output: usage.output,
            }),
        })
    }

    fn usage_fields(self) -> (&'static str, &'static str) {
        match self {
            Self::Chat | Self::Ollama => ("prompt_tokens", "completion_tokens"),
            Self::Responses | Self::Anthropic => ("input_tokens", "output_tokens"),
        }
    }
}
