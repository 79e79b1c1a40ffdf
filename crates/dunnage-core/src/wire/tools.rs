//! Tools and the choice among them.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::turns::is_unset;
use super::{Dialect, WireError};
use crate::json::{Encode, Fields, Json, Object, Take, Text};
use crate::request::{Request, Source, Tool, ToolChoice};

/// The fields of a tool that every dialect can say, or that only affect caching and streaming.
const PORTABLE: [&str; 7] = [
    "type",
    "name",
    "description",
    "parameters",
    "input_schema",
    "cache_control",
    "eager_input_streaming",
];

/// A tool in any dialect. Chat nests it under its type.
#[derive(Deserialize)]
struct Declared<'a> {
    r#type: Option<String>,
    name: Option<String>,
    description: Option<Text>,
    #[serde(borrow, alias = "input_schema")]
    parameters: Option<&'a RawValue>,
    #[serde(alias = "custom")]
    function: Option<Box<Declared<'a>>>,
}

impl Dialect {
    pub(super) fn decode_tools(self, tools: Option<Json>) -> Result<Vec<Tool>, WireError> {
        let Some(tools) = tools else { return Ok(Vec::new()) };
        let tools = tools.items().ok_or(WireError::invalid("tools", "a list"))?;
        let decode = |(index, json)| {
            let invalid = || WireError::invalid(format!("tools[{index}]"), "a tool with a name");
            self.decode_tool(json).ok_or_else(invalid)
        };
        tools.iter().enumerate().map(decode).collect()
    }

    pub(super) fn decode_tool(self, json: &Json) -> Option<Tool> {
        let mut outer: Declared<'_> = serde_json::from_slice(json.as_bytes()).ok()?;
        let function_type = if self == Self::Anthropic { "custom" } else { "function" };
        let special_type = outer.r#type.take().filter(|kind| kind != function_type);
        let tool = outer.function.take().map_or(outer, |inner| *inner);
        let parameters = special_type.is_none().then(|| match tool.parameters {
            Some(schema) => Json::within(json.as_bytes(), schema),
            None => json!({"type": "object", "properties": {}}).into(),
        });
        Some(Tool {
            name: tool.name.or(special_type)?,
            description: tool.description.unwrap_or_default().0,
            parameters,
            source: Some(self.source(json)),
        })
    }

    /// One tool, as [`Dialect::encode_request`] sends it.
    pub fn encode_tool(self, tool: &Tool) -> Result<Json, WireError> {
        if let Some(json) = self.own(tool.source.as_ref()) {
            return Ok(json.clone());
        }
        let Some(schema) = &tool.parameters else {
            return Err(self.cannot_say(format!("the provider's own tool `{}`", tool.name)));
        };
        let strict = match &tool.source {
            Some(source) => self.carry_strictness(&tool.name, source)?,
            None => false,
        };
        let described = |object: Object| {
            let description = Some(&tool.description).filter(|text| !text.is_empty());
            object.set("name", &tool.name).maybe("description", description)
        };
        let if_strict = strict.then_some(true);
        Ok(Json::from(match self {
            Self::Chat | Self::Ollama => Object::typed("function").set(
                "function",
                described(Object::new()).set("parameters", schema).maybe("strict", if_strict),
            ),
            // Here a tool is strict unless it says otherwise.
            Self::Responses => {
                described(Object::typed("function")).set("parameters", schema).set("strict", strict)
            }
            Self::Anthropic => described(Object::new())
                .set("input_schema", of_an_object(schema))
                .maybe("strict", if_strict),
        }))
    }

    /// What writing `tools` in this dialect adds to their count: Responses gives each its `strict`.
    pub(crate) fn tokens_added_to(self, tools: &[Tool]) -> usize {
        const STRICT_TOKENS: usize = 3;
        let is_rebuilt = |tool: &&Tool| self.own(tool.source.as_ref()).is_none();
        match self {
            Self::Responses => STRICT_TOKENS * tools.iter().filter(is_rebuilt).count(),
            _ => 0,
        }
    }

    /// Whether another dialect's tool is strict, once its other fields are known to be portable.
    fn carry_strictness(self, name: &str, source: &Source) -> Result<bool, WireError> {
        let mut fields = source.json.fields().unwrap_or_default();
        let nested = fields.take("function").and_then(|function| function.fields());
        fields.extend(nested.unwrap_or_default());
        let strict = fields.take("strict").is_some_and(|strict| strict.parse().unwrap_or(false));
        fields.retain(|field, value| {
            !PORTABLE.contains(&field.as_str())
                && !value.parse().is_ok_and(|value| is_unset(&value) || value == false)
        });
        match fields.keys().next() {
            Some(field) => Err(self.cannot_say(format!("`{field}` of the tool `{name}`"))),
            None => Ok(strict),
        }
    }

    pub(super) fn decode_tool_choice(
        self,
        json: Option<&Json>,
    ) -> Result<Option<ToolChoice>, WireError> {
        let invalid = || WireError::invalid("tool_choice", "a mode or the name of a tool");
        let Some(json) = json.filter(|json| !json.is_null()) else { return Ok(None) };
        let choice: Value = json.parse().map_err(|_| invalid())?;
        let kind = choice.as_str().or(choice["type"].as_str()).ok_or_else(invalid)?;
        let field = |name: &str| choice[name].as_str().or(choice[kind][name].as_str());
        Ok(Some(match (field("mode").unwrap_or(kind), field("name")) {
            ("auto", _) => ToolChoice::Auto,
            ("none", _) => ToolChoice::None,
            ("required" | "any", _) => ToolChoice::Required,
            (_, Some(name)) => ToolChoice::Named(name.into()),
            ("function" | "tool", None) => return Err(invalid()),
            (own_tool, None) if self == Self::Responses && choice.is_object() => {
                ToolChoice::Named(own_tool.into())
            }
            _ => return Err(invalid()),
        }))
    }

    /// `fields` are in this dialect, and may hold the client's own `tool_choice`.
    pub(super) fn set_tool_choice(
        self,
        request: &Request,
        fields: &mut Fields,
    ) -> Result<(), WireError> {
        if request.tools.is_empty() {
            fields.shift_remove("tool_choice");
            fields.shift_remove("parallel_tool_calls");
            return Ok(());
        }
        let is_own = request.origin == Some(self);
        if is_own && self.decode_tool_choice(fields.get("tool_choice"))? == request.tool_choice {
            let choice = fields.get("tool_choice");
            let narrowed = choice.and_then(|choice| self.narrowed_choice(choice, &request.tools));
            fields.extend(narrowed.map(|choice| ("tool_choice".into(), choice)));
            return Ok(());
        }
        let sent = |name| {
            request.rest.get(name).and_then(|json| json.parse::<Value>().ok()).unwrap_or_default()
        };
        let sent_choice = sent("tool_choice");
        if !is_own && sent_choice["type"] == "allowed_tools" {
            return Err(self.cannot_say("`tool_choice` of type `allowed_tools`"));
        }
        let one_at_a_time = sent("parallel_tool_calls") == false
            || sent_choice["disable_parallel_tool_use"] == true;
        let choice = if self == Self::Anthropic {
            anthropic_choice(request.tool_choice.as_ref(), one_at_a_time)
        } else {
            fields.extend(one_at_a_time.then(|| ("parallel_tool_calls".into(), false.to_json())));
            request.tool_choice.as_ref().map(|choice| self.openai_choice(choice))
        };
        fields.shift_remove("tool_choice");
        fields.extend(choice.map(|choice| ("tool_choice".into(), choice.into())));
        Ok(())
    }

    fn openai_choice(self, choice: &ToolChoice) -> Value {
        match choice {
            ToolChoice::Auto => json!("auto"),
            ToolChoice::None => json!("none"),
            ToolChoice::Required => json!("required"),
            ToolChoice::Named(name) if self == Self::Chat => {
                json!({"type": "function", "function": {"name": name}})
            }
            ToolChoice::Named(name) => json!({"type": "function", "name": name}),
        }
    }
}

fn anthropic_choice(choice: Option<&ToolChoice>, one_at_a_time: bool) -> Option<Value> {
    let mut choice = match choice {
        None if !one_at_a_time => return None,
        Some(ToolChoice::None) => return Some(json!({"type": "none"})),
        None | Some(ToolChoice::Auto) => json!({"type": "auto"}),
        Some(ToolChoice::Required) => json!({"type": "any"}),
        Some(ToolChoice::Named(name)) => json!({"type": "tool", "name": name}),
    };
    if one_at_a_time {
        choice["disable_parallel_tool_use"] = true.into();
    }
    Some(choice)
}

/// Anthropic requires a schema to say that the arguments are an object; OpenAI assumes it.
fn of_an_object(schema: &Json) -> Json {
    match schema.fields() {
        Some(fields) if !fields.contains_key("type") => {
            Object::typed("object").extend(&fields).into()
        }
        _ => schema.clone(),
    }
}
