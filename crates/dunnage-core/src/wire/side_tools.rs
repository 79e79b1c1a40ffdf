//! The places besides `tools` where a request can name or grant a tool.

use serde_json::Value;

use super::Dialect;
use crate::json::{Encode, Json, Object};
use crate::policy::Selection;
use crate::request::{Message, Request, Tool, ToolChoice};

/// Fields that grant tools, with the name by which a profile allows each. The last two are still
/// among a request's other fields only in a letter case that we do not read, but servers in Go do.
const GRANTS: [(&str, &str); 4] = [
    ("web_search_options", "web_search"),
    ("mcp_servers", "mcp_toolset"),
    ("functions", "functions"),
    ("tools", "tools"),
];

impl Dialect {
    /// Takes out of those places what `allowed` does not allow, and gives its names.
    pub(crate) fn limit_side_tools(
        self,
        request: &mut Request,
        allowed: &Selection,
    ) -> Vec<String> {
        let mut removed = Vec::new();
        if matches!(allowed, Selection::All | Selection::Auto) {
            return removed;
        }
        request.rest.retain(|field, _| {
            let grant = GRANTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(field));
            let refused = grant.filter(|(_, tool)| !allowed.allows(tool));
            removed.extend(refused.map(|(_, tool)| (*tool).to_owned()));
            refused.is_none()
        });
        if self == Self::Responses {
            for item in request.messages.iter_mut() {
                if let Some(limited) = self.limit_item(item, allowed, &mut removed) {
                    *item = limited;
                }
            }
        }
        // To require one of several excluded tools is to force an excluded tool, which a fit refuses.
        if request.tool_choice == Some(ToolChoice::Required)
            && let Some(mut choice) = request.rest.get("tool_choice").and_then(allowed_tools)
            && let Some(listed) = listed_in(&mut choice)
        {
            let names: Vec<_> = listed.iter().map(|tool| self.name_of(&tool.into())).collect();
            if !names.iter().any(|name| allowed.allows(name)) {
                request.tool_choice = names.into_iter().next().map(ToolChoice::Named);
            }
        }
        removed
    }

    /// An input item can bring tools along, as the result of a tool search does.
    fn limit_item(
        self,
        item: &Message,
        allowed: &Selection,
        removed: &mut Vec<String>,
    ) -> Option<Message> {
        let mut fields = item.source()?.json.fields()?;
        let (kept, refused): (Vec<_>, Vec<_>) = (fields.get("tools")?.items()?.into_iter())
            .partition(|tool| allowed.allows(&self.name_of(tool)));
        removed.extend(refused.iter().map(|tool| self.name_of(tool)));
        fields.insert("tools".into(), kept.to_json());
        Some(Message::received(self.source(&Object::new().extend(&fields).into())))
    }

    /// A choice of type `allowed_tools` without the tools that are not sent, which providers refuse
    /// to see named. `None` if it needs no change.
    pub(super) fn narrowed_choice(self, choice: &Json, sent: &[Tool]) -> Option<Json> {
        let mut choice = allowed_tools(choice)?;
        let listed = listed_in(&mut choice)?;
        let before = listed.len();
        listed.retain(|tool| {
            let name = self.name_of(&tool.into());
            sent.iter().any(|tool| tool.name == name)
        });
        match listed.len() {
            left if left == before => None,
            0 => Some("none".to_json()),
            _ => Some(choice.into()),
        }
    }

    fn name_of(self, tool: &Json) -> String {
        self.decode_tool(tool).map(|tool| tool.name).unwrap_or_default()
    }
}

fn allowed_tools(choice: &Json) -> Option<Value> {
    choice.parse().ok().filter(|choice: &Value| choice["type"] == "allowed_tools")
}

/// Chat nests the list under the choice's type.
fn listed_in(choice: &mut Value) -> Option<&mut Vec<Value>> {
    let place = if choice.get("tools").is_some() { "/tools" } else { "/allowed_tools/tools" };
    choice.pointer_mut(place)?.as_array_mut()
}
