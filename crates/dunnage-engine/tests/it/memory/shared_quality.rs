//! The figures of docs/benchmarks.md. Run with `--release -- --ignored --nocapture`.

use std::path::Path;
use std::time::Duration;

use dunnage_core::count::Counter;
use dunnage_core::draft::{Draft, Loss, WayBack};
use dunnage_core::fit::{Fitting, Wishes};
use dunnage_core::policy::{Policy, Selection, Setting};
use dunnage_core::rank::{Recalled, describe_tool};
use dunnage_core::request::{Message, Request, Tool};
use dunnage_core::wire::Dialect;
use dunnage_engine::memory::{EmbedError, likeness};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::*;

#[derive(Deserialize)]
struct Question {
    question: String,
    /// Text that an answer needs. Empty if the notes have none.
    evidence: Vec<String>,
    /// An older fact, which may only follow the evidence.
    outdated: Option<String>,
    #[serde(default)]
    kind: String,
}

#[derive(Deserialize)]
struct ToolRequest {
    request: String,
    tool: String,
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn lines<T: DeserializeOwned>(path: &Path) -> Vec<T> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Prints the mean of `shares` as a percentage, and returns it.
fn report(what: &str, shares: &[f64]) -> f64 {
    let percent = 100.0 * shares.iter().sum::<f64>() / shares.len() as f64;
    println!("{what}: {percent:.1}% of {}", shares.len());
    percent
}

struct Trial {
    home: Home,
    embedder: Option<Embedder>,
    counter: Counter,
}

impl Trial {
    fn new(config: &str) -> Self {
        let home = home(config);
        Self { embedder: embedder(&home), home, counter: Counter::o200k() }
    }

    async fn open(&self, workspace: &Path) -> Memory {
        let memory = Memory::new(workspace, &self.home.config().data_dir(), self.embedder.clone());
        memory.embed(&|_| {}).await.unwrap();
        memory
    }

    async fn ask(&self, memory: &Memory, query: &str, budget: usize) -> Recalled {
        let count = |text: &str| self.counter.text(text);
        let mut found = memory.recall(Search::new(query, budget, &count)).await;
        // On a busy machine the model is sometimes late, which is no matter of quality.
        while found.warnings.iter().any(|warning| warning.ends_with(&EmbedError::Slow.to_string()))
        {
            tokio::time::sleep(Duration::from_secs(1)).await;
            found = memory.recall(Search::new(query, budget, &count)).await;
        }
        assert_eq!(found.warnings, [""; 0]);
        assert!(self.counter.text(&found.recalled.text) <= budget);
        found.recalled
    }

    /// Evidence recall in 500 tokens.
    async fn conversations(&self) -> f64 {
        let unrelated: Vec<Question> = lines(&in_repository("bench/notes/held-out.jsonl"));
        let (mut shares, mut intrusions) =
            ([250, 500, 1000].map(|budget| (budget, Vec::new())), Vec::new());
        let folders = fs::read_dir(in_repository("../shared/data/locomo")).unwrap();
        for folder in folders.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
            let memory = self.open(&folder).await;
            for Question { question, evidence, .. } in lines(&folder.join("questions.jsonl")) {
                for (budget, shares) in &mut shares {
                    let text = self.ask(&memory, &question, *budget).await.text;
                    let found = evidence.iter().filter(|line| text.contains(*line)).count();
                    shares.push(found as f64 / evidence.len() as f64);
                }
            }
            for message in unrelated.iter().filter(|message| message.evidence.is_empty()) {
                intrusions
                    .push(f64::from(self.ask(&memory, &message.question, 500).await.tokens > 0));
            }
        }
        report("LoCoMo, something recalled for an unrelated message", &intrusions);
        shares.map(|(budget, shares)| {
            report(&format!("LoCoMo, evidence in {budget} tokens"), &shares)
        })[1]
    }

    /// How often something is recalled for a message that the notes have nothing for.
    async fn notes(&self, set: &str) -> f64 {
        let folder = in_repository("bench/notes");
        let memory = self.open(&folder).await;
        let [mut found, mut closest, mut first, mut newer_first, mut intrusions] =
            [const { Vec::new() }; 5];
        let mut tokens = 0;
        for Question { question, evidence, outdated, kind } in
            lines(&folder.join(format!("{set}.jsonl")))
        {
            let recalled = self.ask(&memory, &question, 500).await;
            let place = evidence.first().map(|evidence| recalled.text.find(evidence));
            if place.map_or(recalled.tokens > 0, |place| place.is_none()) {
                println!("  wrong ({kind}): {question:?}");
            }
            let Some(place) = place else {
                intrusions.push(f64::from(recalled.tokens > 0));
                continue;
            };
            let count = |text: &str| self.counter.text(text);
            let asked = memory
                .recall(Search { explicit: true, ..Search::new(&question, 500, &count) })
                .await;
            closest.push(f64::from(asked.recalled.text.contains(&evidence[0])));
            tokens += recalled.tokens;
            found.push(f64::from(place.is_some()));
            first.push(f64::from(
                place.is_some_and(|place| !recalled.text[..place].contains("\n[")),
            ));
            if let Some(old) = outdated.map(|old| recalled.text.find(&old).unwrap_or(usize::MAX)) {
                newer_first.push(f64::from(place.is_some_and(|place| place < old)));
            }
        }
        println!("{set}, mean tokens for a question with an answer: {}", tokens / found.len());
        report(&format!("{set}, answer recalled"), &found);
        report(&format!("{set}, answer under the first label"), &first);
        report(&format!("{set}, answer found by an explicit search"), &closest);
        report(&format!("{set}, newer fact first"), &newer_first);
        report(&format!("{set}, something recalled where there is no answer"), &intrusions)
    }

    /// How often the needed tool is among those that an 8K model is offered.
    async fn tools(&self, set: &str) -> f64 {
        let file = |ending| in_repository(&format!("../shared/data/tool-choice/{set}.{ending}"));
        let tools: Vec<Value> =
            serde_json::from_slice(&fs::read(file("tools.json")).unwrap()).unwrap();
        let field = |tool: &Value, name: &str| tool["function"][name].as_str().unwrap().to_owned();
        let tool = |tool: &Value| {
            Tool::new(
                field(tool, "name"),
                field(tool, "description"),
                tool["function"]["parameters"].clone(),
            )
        };
        let tools: Vec<Tool> = tools.iter().map(tool).collect();
        let texts: Vec<String> = tools.iter().map(describe_tool).collect();
        let policies = [Selection::All, Selection::Auto].map(|tools| Policy {
            window: Some(Setting::new(8_192, "config")),
            tools: Setting::new(tools, "config"),
            ..Policy::new("model", Dialect::Chat)
        });
        let (counter, mut offered) = (Counter::o200k(), [Vec::new(), Vec::new()]);
        for ToolRequest { request, tool } in lines(&file("requests.jsonl")) {
            let wishes =
                Wishes { likeness: self.likeness(&request, &texts).await, ..Wishes::default() };
            let request = Request {
                messages: vec![Message::user(request)].into(),
                tools: tools.clone(),
                ..Request::default()
            };
            let mut draft = Draft::new(request, &policies[0]);
            // The loader takes one of the 32 places.
            draft.ways_back.push(WayBack {
                tool: Tool::new("load", "", Value::Null),
                reaches: &[Loss::Tools],
            });
            for (policy, offered) in policies.iter().zip(&mut offered) {
                let sent = Fitting::new(&draft, policy, &counter)
                    .fit(None, &wishes)
                    .unwrap()
                    .request
                    .tools;
                assert!(sent.len() <= 32);
                offered.push(f64::from(sent.iter().any(|sent| sent.name == tool)));
            }
        }
        let with_auto =
            report(&format!("{set}, needed tool offered with tools: auto"), &offered[1]);
        report(&format!("{set}, needed tool offered"), &offered[0]).min(with_auto)
    }

    /// Waits for as long as the model needs.
    async fn likeness(&self, query: &str, texts: &[String]) -> Vec<f32> {
        let Some(embedder) = &self.embedder else { return Vec::new() };
        loop {
            match likeness(embedder, query, texts).await {
                Err(EmbedError::Slow) => tokio::time::sleep(Duration::from_secs(1)).await,
                outcome => return outcome.unwrap(),
            }
        }
    }

    async fn meets(&self, conversations: f64, metatool: f64) {
        let intrusions = self.notes("tuning").await.max(self.notes("held-out").await);
        let found =
            [self.conversations().await, self.tools("bfcl").await, self.tools("metatool").await];
        assert!(intrusions < 10.0);
        assert!(found[0] >= conversations && found[1] >= 99.0 && found[2] >= metatool);
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn words_alone_meet_the_targets() {
    Trial::new("").meets(76.0, 78.6).await;
}

#[tokio::test]
#[ignore = "needs ../shared, and downloads a model"]
async fn the_local_model_meets_the_targets() {
    Trial::new("memory: {embeddings: local}").meets(81.0, 87.0).await;
}
