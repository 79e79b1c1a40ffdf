//! The tools with which a model reaches what was left out, and their answers.
//!
//! The agent has one for each kind of loss. A client of the gateway knows none of them, so there
//! the model gets a single loader, which the gateway answers itself.

use std::sync::LazyLock;

use dunnage_core::draft::{Document, Loss, WORKSPACE_CONTEXT, WayBack};
use dunnage_core::fit::{Wishes, handle, transcript_line};
use dunnage_core::json::Json;
use dunnage_core::rank::{Notes, Recalled, Search};
use dunnage_core::request::{Call, Request, Tool, ToolChoice, ToolResult};
use serde_json::{Value, json};

use super::recall::Quotes;
use super::{Context, Door, Prepared};
use crate::progressive::Lookup;
use crate::tools::result_of;

pub(crate) const LOADER: &str = "load_context";
const LOAD_TOOLS: &str = "load_tools";
const HISTORY_SEARCH: &str = "history_search";
const MEMORY_SEARCH: &str = "memory_search";

/// The most tokens in one answer, however large the window.
pub const LONGEST_ANSWER: usize = 4_000;
const NOTHING: &str = "Nothing matches.";

fn tool(name: &str, description: &str) -> Tool {
    static QUERY: LazyLock<Json> = LazyLock::new(|| {
        json!({"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}).into()
    });
    Tool::new(name, description, QUERY.clone())
}

pub fn memory_search() -> Tool {
    tool(MEMORY_SEARCH, "Search your notes from earlier days.")
}

/// A hidden round would break a forced tool, a forced format, a second choice, or a history that the provider keeps.
fn may_offer_loader(request: &Request) -> bool {
    matches!(request.tool_choice, None | Some(ToolChoice::Auto))
        && !request.history_is_remote
        && !request.constrains_reply()
        && request.tools.iter().all(|tool| tool.name != LOADER)
}

impl Context {
    /// Where two reach the same kind of loss, the model is pointed to the first.
    pub(super) fn ways_back(&self) -> Vec<WayBack> {
        let way = |name, description, reaches| WayBack { tool: tool(name, description), reaches };
        let request = &self.draft.request;
        let shelf = (self.shelf.as_ref())
            .filter(|_| self.alias.policy.tools.value.allows(WORKSPACE_CONTEXT));
        let reader = shelf.and_then(|shelf| match self.caller.door {
            Door::Agent => Some(shelf.tool()),
            Door::Gateway => request.tools.iter().find(|it| it.name == WORKSPACE_CONTEXT).cloned(),
        });
        let mut ways =
            Vec::from_iter(reader.map(|tool| WayBack { tool, reaches: &[Loss::Sections] }));
        match self.caller.door {
            Door::Agent => ways.extend([
                way(
                    LOAD_TOOLS,
                    "Load tools or skills that were left out, by name or by purpose.",
                    &[Loss::Tools, Loss::Skills],
                ),
                way(
                    HISTORY_SEARCH,
                    "Find earlier messages that were left out, by words or by a handle such as m12.",
                    &[Loss::History],
                ),
            ]),
            Door::Gateway if may_offer_loader(request) => {
                const LOSSES: &[Loss] = &[Loss::Sections, Loss::Tools, Loss::Skills, Loss::History];
                let unreached = &LOSSES[ways.len()..];
                ways.push(way(
                    LOADER,
                    "Load what was left out to fit: a tool, skill, section or earlier message. Give its name, or what you need.",
                    unreached,
                ))
            }
            Door::Gateway => {}
        }
        ways
    }

    /// Answers the agent's call, if it is to one of these tools and the request offered it.
    /// What it loads goes into `wishes`, for the next request.
    pub(crate) async fn answer(
        &self,
        call: &Call,
        prepared: &Prepared<'_>,
        wishes: &mut Wishes,
    ) -> Option<ToolResult> {
        let is_configured = self.engine.config().tools.contains_key(&call.name);
        prepared.request().tools.iter().find(|tool| tool.name == call.name && !is_configured)?;
        let (query, room) = (query_of(call), prepared.fitting.pin_room().min(LONGEST_ANSWER));
        let text = match call.name.as_str() {
            WORKSPACE_CONTEXT => {
                let arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
                let lookup = Lookup::from_arguments(&arguments);
                let text =
                    self.shelf.as_ref()?.look_up(&lookup, &self.drafted(), &self.counter, room);
                return Some(result_of(call, text));
            }
            LOAD_TOOLS => self.load(&query, prepared, wishes),
            HISTORY_SEARCH => self.search_history(&query, prepared, room).text,
            MEMORY_SEARCH => {
                let count = |text: &str| self.counter.text(text);
                let budget = room.min(self.engine.config().settings.memory.budget() * 2);
                self.memory()?.recall(asked_for(&query, budget, &count)).await.recalled.text
            }
            _ => return None,
        };
        Some(ToolResult::new(&call.id, if text.is_empty() { NOTHING } else { &text }))
    }

    /// Answers the loader: the same request is to run again, with these wishes.
    pub(crate) fn answer_loader(&self, calls: &[Call], prepared: &Prepared<'_>) -> Wishes {
        let mut wishes = Wishes::default();
        let mut quotes = Quotes::new(self, prepared.fitting.pin_room().min(LONGEST_ANSWER));
        let count = |text: &str| self.counter.text(text);
        for query in calls.iter().map(query_of) {
            let loaded = self.load(&query, prepared, &mut wishes);
            let asked = format!(
                "{LOADER} has answered for \"{}\".\n{loaded}",
                self.counter.clip(&query, 32)
            );
            quotes.add_text(LOADER.to_owned(), self.counter.clip(&asked, quotes.room));
            let left_out = &prepared.fitted.left_out;
            if let Some((name, text)) = left_out.section_named(&query) {
                quotes.add_text(name, self.counter.clip(text, quotes.room));
            } else if let Some((id, text)) = self.file_named(&query, quotes.room) {
                quotes.add_text(id, self.counter.clip(&text, quotes.room));
            } else if !left_out.names(&query) {
                quotes.add(self.search_history(
                    &query,
                    prepared,
                    quotes.room / if left_out.sections.is_empty() { 1 } else { 2 },
                ));
                quotes.add(left_out.recall_sections(&asked_for(&query, quotes.room, &count)));
            }
        }
        Wishes { pin: quotes.into_pin(), ..wishes }
    }

    /// What `workspace_context` would say, if the query begins with a file's id or name.
    fn file_named(&self, query: &str, room: usize) -> Option<(String, String)> {
        let (lookup, drafted) = (Lookup::from_query(query), self.drafted());
        let shelf = self.shelf.as_ref().filter(|shelf| shelf.knows(&lookup.id, &drafted))?;
        let text = shelf.look_up(&lookup, &drafted, &self.counter, room);
        Some((lookup.id, text.unwrap_or_else(|error| error.to_string())))
    }

    fn drafted(&self) -> Vec<&Document> {
        self.draft.documents().collect()
    }

    /// Says what the query brings: tools that the next request will offer, and skills by their entries.
    fn load(&self, query: &str, prepared: &Prepared<'_>, wishes: &mut Wishes) -> String {
        let found = prepared.fitted.left_out.matching(query);
        let tools: Vec<String> = found.tools.iter().map(|tool| tool.name.clone()).collect();
        let mut text = if tools.is_empty() {
            String::new()
        } else {
            format!("Now available to call: {}.\n", tools.join(", "))
        };
        text.extend(found.skills.iter().map(|skill| &*skill.text));
        wishes.load.extend(tools);
        text
    }

    /// A message by its handle, as `m12` or `m12 page 2`; else the best matches among those that were cut.
    fn search_history(&self, query: &str, prepared: &Prepared<'_>, room: usize) -> Recalled {
        let messages = &self.draft.request.messages;
        let text = |position: usize| transcript_line(messages.get(position)?.content(), usize::MAX);
        let words: Vec<&str> =
            query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let named = words
            .first()
            .and_then(|word| word.strip_prefix('m')?.parse::<usize>().ok()?.checked_sub(1));
        let count = |text: &str| self.counter.text(text);
        let search = |query: &str, positions: &mut dyn Iterator<Item = usize>| {
            let notes: Notes = positions
                .filter_map(|position| Some((handle(position), text(position)?)))
                .collect();
            notes.recall(&asked_for(query, room, &count))
        };
        match (
            named.and_then(|position| Some((position, text(position)?))),
            words.get(1..).unwrap_or_default(),
        ) {
            (Some((position, text)), []) => self.page(position, &text, 1, room),
            (Some((position, text)), ["page", number]) => {
                self.page(position, &text, number.parse().unwrap_or(1), room)
            }
            (Some((position, _)), rest) => search(&rest.join(" "), &mut [position].into_iter()),
            (None, _) => search(query, &mut prepared.fitted.epoch.cut_messages()),
        }
    }

    fn page(&self, position: usize, text: &str, number: usize, room: usize) -> Recalled {
        const FOOTER_TOKENS: usize = 24;
        let (page, rest) = self.counter.page(text, number, room.saturating_sub(FOOTER_TOKENS));
        let handle = handle(position);
        let footer = if rest.is_empty() {
            String::new()
        } else {
            format!(
                "\n[For more, ask for \"{handle} page {}\", or \"{handle}\" and words to find.]",
                number + 1
            )
        };
        Recalled { text: format!("{page}{footer}"), ..Recalled::default() }
    }
}

fn asked_for<'a>(
    query: &'a str,
    budget: usize,
    count: &'a (dyn Fn(&str) -> usize + Sync),
) -> Search<'a> {
    Search { explicit: true, ..Search::new(query, budget, count) }
}

/// Small models misname the argument or send a list, so any words in the arguments will do.
fn query_of(call: &Call) -> String {
    fn words(value: &Value) -> Vec<String> {
        match value {
            Value::String(text) => vec![text.clone()],
            Value::Array(items) => items.iter().flat_map(words).collect(),
            Value::Object(fields) => fields.values().flat_map(words).collect(),
            _ => Vec::new(),
        }
    }
    let arguments: Result<Value, _> = serde_json::from_str(&call.arguments);
    arguments.map_or_else(
        |_| call.arguments.clone(),
        |value| words(value.get("query").unwrap_or(&value)).join(", "),
    )
}
