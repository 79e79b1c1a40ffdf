//! Finds out what an endpoint really supports, by a dozen small requests.
//!
//! A status of 200 proves nothing, since a template drops what it has no place for. What the
//! provider says it counted shows whether something reached the prompt.

use std::collections::BTreeSet;

use dunnage_core::count::Counter;
use dunnage_core::policy::{Policy, Setting};
use dunnage_core::reply::{Finish, Reply};
use dunnage_core::request::{Message, Request, SystemBlock, Tool, ToolChoice};
use dunnage_core::wire::{Dialect, Quirk};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Answer, Complaint, Endpoint, ProviderError};
use crate::config::{Alias, TokenizerSpec};
use crate::engine::Engine;
use crate::error::Error;
use crate::packs::SizeClass;

const QUESTION: &str = "What is the weather in Oslo? Use the get_weather tool.";

/// Tokenizers that agree on prose differ on the rest of this.
const SAMPLE: &str = "\nThe harbour master checked each crate twice before the ship left, and wrote \
    its weight in a small grey book. 港口的工人把货物固定好了。倉庫は静かでした。Грузчики закончили работу. \
    fn stow(hold: &mut Vec<Crate>) -> Result<u64, Error> { hold.iter().map(weigh).sum() } \
    Manifest 7f3a9c21-e04b: 1284096 kg, 3.14159 m.";

/// A text that reached the prompt adds at least this many tokens to it.
const NOTICEABLE: usize = 25;

/// The least reply limit that every API takes, one with room for a call, and one that none has room for.
const SHORT_REPLY: usize = 16;
const CALL_REPLY: usize = 256;
const IMPOSSIBLE_REPLY: usize = 100_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    pub window: Option<usize>,
    pub tools: ToolSupport,
    pub quirks: BTreeSet<Quirk>,
    /// The known tokenizer that counts as the provider does.
    pub tokenizer: Option<String>,
    pub parameters: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ToolSupport {
    Works,
    /// The model is shown the tools, but made no call.
    Unused,
    /// The request succeeds, but the tools never reach the prompt.
    Ignored,
    Refused,
}

impl ToolSupport {
    pub fn is_absent(self) -> bool {
        matches!(self, Self::Ignored | Self::Refused)
    }
}

impl Findings {
    pub(super) const SOURCE: &str = "probe";

    pub fn size_class(&self) -> Option<SizeClass> {
        self.parameters.map(SizeClass::of)
    }

    /// Fills in what the config leaves open.
    pub(super) fn apply(&self, alias: &mut Alias) {
        if let Some(window) = self.window.filter(|_| !alias.has_configured_window()) {
            alias.policy.window = Some(Setting::new(window, Self::SOURCE));
        }
        if self.tools.is_absent() {
            alias.do_without_tools(Self::SOURCE);
        }
        if alias.tokenizer == TokenizerSpec::Unknown {
            let found = self.tokenizer.as_deref().and_then(TokenizerSpec::built_in);
            alias.tokenizer = found.unwrap_or(TokenizerSpec::Unknown);
        }
        let size = self.size_class().map(|class| Setting::new(class, Self::SOURCE));
        alias.identity.size_class = alias.identity.size_class.take().or(size);
        alias.policy.quirks.set.extend(&self.quirks);
    }
}

/// Probes the endpoint of `alias`. The findings take the place of all that was learnt of it.
pub async fn probe(engine: &Engine, alias: &Alias) -> Result<Findings, Error> {
    let probe = Probe { endpoint: engine.config().endpoint(alias)?, policy: &alias.policy };
    let plain = prompt_tokens(&probe.reply(asking(QUESTION)).await?);
    let longer = prompt_tokens(&probe.reply(asking(&longer_question())).await?);
    let added = longer.zip(plain).and_then(|(longer, plain)| longer.checked_sub(plain));
    // Counts that do not grow with the prompt are made up, and show nothing.
    let plain = plain.filter(|_| added >= Some(NOTICEABLE));
    let (listed, parameters) = probe.endpoint.listed(&alias.policy.model).await;
    let window = match probe.endpoint.running_window(&alias.policy.model).await.or(listed) {
        None => probe.window_by_refusal().await,
        told => told,
    };
    let tools = probe.tools(plain).await?;
    let findings = Findings {
        window,
        tools,
        quirks: probe.quirks(plain, tools).await?,
        tokenizer: tokenizer(added, engine.counter(&alias.tokenizer).await.ok()),
        parameters,
    };
    engine.lessons().probed(engine.config(), alias, &findings).map_err(Error::NotRemembered)?;
    Ok(findings)
}

struct Probe<'a> {
    endpoint: Endpoint,
    policy: &'a Policy,
}

impl Probe<'_> {
    async fn send(&self, request: Request) -> Result<Answer, Error> {
        let reply_limit = request.reply_limit.or(Some(SHORT_REPLY));
        let request = Request { model: self.policy.model.clone(), reply_limit, ..request };
        let body = self.policy.dialect.encode_request_for(&request, &self.policy.quirks)?;
        Ok(self.endpoint.send(body).await?)
    }

    async fn reply(&self, request: Request) -> Result<Reply, Error> {
        Ok(self.send(request).await?.reply((), |_| {}).await?)
    }

    /// `None` if the request is refused for what it is. A rate limit or an outage is no finding.
    async fn attempt(&self, request: Request) -> Result<Option<Reply>, Error> {
        match self.reply(request).await {
            Ok(reply) => Ok(Some(reply)),
            Err(Error::Wire(_)) => Ok(None),
            Err(Error::Provider(ProviderError::Refused(refusal)))
                if match refusal.complaint() {
                    Some(Complaint::NoTools | Complaint::Shape(_)) => true,
                    Some(Complaint::RateLimit | Complaint::Overflow(_)) => false,
                    None => matches!(refusal.failure.status, 400 | 422),
                } =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// A reply limit that cannot be met costs nothing, and its refusal may name the window.
    async fn window_by_refusal(&self) -> Option<usize> {
        let reply_limit = Some(IMPOSSIBLE_REPLY);
        match self.send(Request { reply_limit, stream: true, ..asking(QUESTION) }).await {
            Err(Error::Provider(ProviderError::Refused(refusal))) => match refusal.complaint()? {
                Complaint::Overflow(overflow) => overflow.window,
                _ => None,
            },
            _ => None,
        }
    }

    async fn tools(&self, plain: Option<usize>) -> Result<ToolSupport, Error> {
        let offer = Request {
            tools: vec![weather_tool()],
            reply_limit: Some(CALL_REPLY),
            ..asking(QUESTION)
        };
        let calls = |reply: &Reply| reply.content.calls().any(|call| call.name == "get_weather");
        let Some(reply) = self.attempt(offer.clone()).await? else {
            return Ok(ToolSupport::Refused);
        };
        if calls(&reply) {
            return Ok(ToolSupport::Works);
        } else if is_ignored(plain, &reply) {
            return Ok(ToolSupport::Ignored);
        }
        // A weak model that is forced may write a call which its server then fails to read.
        let forced = self.reply(Request { tool_choice: Some(ToolChoice::Required), ..offer }).await;
        Ok(match forced {
            Ok(reply) if calls(&reply) => ToolSupport::Works,
            // Without counts there is no sign that the model ever saw them.
            _ if plain.is_none() && reply.finish == Finish::Stop => ToolSupport::Ignored,
            _ => ToolSupport::Unused,
        })
    }

    async fn quirks(
        &self,
        plain: Option<usize>,
        tools: ToolSupport,
    ) -> Result<BTreeSet<Quirk>, Error> {
        let mut quirks = BTreeSet::new();
        let instructed = Request { system: vec![SystemBlock::new(SAMPLE)], ..asking(QUESTION) };
        if self.attempt(instructed).await?.is_none_or(|reply| is_ignored(plain, &reply)) {
            quirks.insert(Quirk::NoSystemRole);
        }
        // The other dialects leave a server no such choices.
        for (quirk, body) in
            trials(tools).into_iter().filter(|_| self.policy.dialect == Dialect::Chat)
        {
            let request = Dialect::Chat.decode_request(body.to_string().into())?;
            if self.attempt(request).await?.is_none() {
                quirks.insert(quirk);
            }
        }
        Ok(quirks)
    }
}

/// The first known tokenizer by which the sample adds `added` tokens to the question.
fn tokenizer(added: Option<usize>, configured: Option<Counter>) -> Option<String> {
    let (added, longer) = (added?, longer_question());
    let configured = configured.filter(|counter| counter.name() != Counter::estimating().name());
    let mut counters = configured.into_iter().chain([Counter::o200k(), Counter::cl100k()]);
    counters.find(|it| it.text(&longer) == it.text(QUESTION) + added).map(|it| it.name())
}

fn longer_question() -> String {
    format!("{QUESTION}{SAMPLE}")
}

/// Requests that only a server with the quirk refuses.
fn trials(tools: ToolSupport) -> Vec<(Quirk, Value)> {
    let says = |role: &str| json!({"role": role, "content": "Hello."});
    let body = |messages: Value| json!({"model": "", "messages": messages});
    let blocks = json!({"role": "user", "content": [{"type": "text", "text": "Hello."}]});
    let late = ["user", "assistant", "system", "user"].map(says);
    let mut trials = vec![
        (Quirk::Alternation, body(json!([says("user"), says("user")]))),
        (Quirk::SystemFirst, body(json!(late))),
        (Quirk::NoDeveloperRole, body(json!([says("developer"), says("user")]))),
        (Quirk::StringContent, body(json!([blocks]))),
    ];
    if !tools.is_absent() {
        let function = json!({"name": "get_weather", "arguments": "{}"});
        let call = json!({"id": "call_1", "type": "function", "function": function});
        let mut called = body(json!([
            says("user"),
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "call_1", "content": "Rain."},
        ]));
        called["tools"] = json!([Dialect::Chat.encode_tool(&weather_tool()).ok()]);
        trials.push((Quirk::ShortCallIds, called));
    }
    trials
}

fn asking(text: &str) -> Request {
    Request { messages: vec![Message::user(text)].into(), ..Request::default() }
}

fn weather_tool() -> Tool {
    let city = json!({"type": "string", "description": "The name of the city, such as Lisbon or Nairobi."});
    Tool::new(
        "get_weather",
        "Gives the weather in a city at this moment: the temperature, the wind, and whether it rains.",
        json!({"type": "object", "properties": {"city": city}, "required": ["city"]}),
    )
}

fn prompt_tokens(reply: &Reply) -> Option<usize> {
    reply.usage.map(|usage| usage.input).filter(|tokens| *tokens > 0)
}

/// Whether the provider counted next to nothing for what was added to the plain question.
fn is_ignored(plain: Option<usize>, reply: &Reply) -> bool {
    plain.zip(prompt_tokens(reply)).is_some_and(|(plain, now)| now < plain + NOTICEABLE)
}
