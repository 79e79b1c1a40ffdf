//! What a tool is ranked by.

use serde_json::Value;

use crate::request::Tool;

/// A tool's name and description, then the names, descriptions and allowed values of its arguments.
pub fn describe_tool(tool: &Tool) -> String {
    let mut text = format!("{}: {}", tool.name.replace(['_', '-', '.'], " "), tool.description);
    let schema = tool.parameters.as_ref().and_then(|schema| schema.parse::<Value>().ok());
    let arguments = schema.as_ref().and_then(|schema| schema["properties"].as_object());
    for (name, argument) in arguments.into_iter().flatten() {
        let allowed = argument["enum"].as_array().into_iter().flatten();
        let words = [&argument["description"]].into_iter().chain(allowed).filter_map(Value::as_str);
        text.extend(["\n", name]);
        text.extend(words.flat_map(|words| [" ", words]));
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tool_is_described_by_its_words_and_not_by_its_schema() {
        let unit = json!({"type": "string", "description": "Scale", "enum": ["kelvin", 1]});
        let tool = Tool::new(
            "get_weather",
            "Forecast",
            json!({"type": "object", "properties": {"unit": unit}}),
        );
        assert_eq!(describe_tool(&tool), "get weather: Forecast\nunit Scale kelvin");
    }
}
