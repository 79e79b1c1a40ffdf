//! `chat`: a stored conversation, at a terminal or from piped lines.

use std::io::{self, IsTerminal};

use clap::Args;
use dunnage_engine::Engine;
use dunnage_engine::agent::Agent;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::model::{ask_before_unconfined_commands, ctrl_c};
use crate::cli::{Global, Session};
use crate::show::context::{Depth, overview};
use crate::show::turn::{TurnView, folded};
use crate::show::{counted, tokens};
use crate::terminal;

const HELP: &str = "\
/model [ALIAS]   switch to another model, or list them
/context list    what the next request holds
/context detail  every decision, with its reason
/compact         fold the conversation so far into a summary
/new             start a new conversation
/exit            leave (or Ctrl-D); Ctrl-C stops a reply";

#[derive(Debug, Args)]
pub(crate) struct ChatArgs {
    /// The alias to start with [default: the default alias]
    #[arg(long, value_name = "ALIAS")]
    model: Option<String>,
    #[command(flatten)]
    session: Session,
}

struct Chat {
    engine: Engine,
    agent: Agent,
    alias: String,
    view: TurnView,
}

pub(crate) async fn run(global: &Global, args: ChatArgs) -> anyhow::Result<()> {
    let (engine, session) = (global.engine()?, args.session.key()?);
    let alias = engine.config().alias(args.model.as_deref())?.name.clone();
    let mut agent = Agent::resume(&engine, session.clone()).await?;
    ask_before_unconfined_commands(&mut agent);
    let is_interactive = io::stdin().is_terminal();
    if is_interactive {
        let earlier = counted(agent.messages(), "earlier message", "earlier messages");
        terminal::note(format_args!(
            "Chatting with {alias} in session {session} ({earlier}). /help lists the commands."
        ));
    }

    let mut chat = Chat { engine, agent, alias, view: TurnView::default() };
    let mut editor = DefaultEditor::new()?;
    let mut failures = 0;
    loop {
        let line = match editor.readline(&if is_interactive {
            format!("{}> ", chat.alias)
        } else {
            String::new()
        }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        let line = line.trim_start_matches('\u{feff}').trim();
        if matches!(line, "/exit" | "/quit") {
            break;
        }
        editor.add_history_entry(line)?;
        match chat.handle(line).await {
            Err(error) if terminal::reader_has_left(&error) => return Err(error),
            Err(error) => {
                failures += 1;
                terminal::note(format_args!("Error: {error:#}"));
            }
            Ok(()) => {}
        }
    }
    // A person has seen each error and gone on. A script has not.
    anyhow::ensure!(
        is_interactive || failures == 0,
        "{} failed",
        counted(failures, "line", "lines")
    );
    Ok(())
}

impl Chat {
    async fn handle(&mut self, line: &str) -> anyhow::Result<()> {
        let config = self.engine.config();
        let alias = config.alias(Some(&self.alias))?;
        // "/etc/hosts?" and "/tmp is full" are messages.
        let (first, argument) = line
            .split_once(char::is_whitespace)
            .map_or((line, ""), |(first, rest)| (first, rest.trim()));
        let command = first
            .strip_prefix('/')
            .filter(|word| word.chars().all(|c| c.is_ascii_alphabetic()) && !argument.contains(' '))
            .map(str::to_lowercase);
        let answer = match (command.as_deref(), argument) {
            _ if line.is_empty() => return Ok(()),
            (None, _) => {
                self.view.begin(alias);
                let ending = self
                    .agent
                    .turn(alias, line, |progress| self.view.show(progress), ctrl_c())
                    .await;
                self.view.end(ending.as_ref().ok())?;
                return Ok(ending.map(drop)?);
            }
            (Some("model"), "") => {
                let mark = |name: &str| if name == self.alias { '*' } else { ' ' };
                let lines = config.aliases().iter().map(|alias| {
                    format!("{} {} via {}", mark(&alias.name), alias.name, alias.provider)
                });
                lines.collect::<Vec<_>>().join("\n")
            }
            (Some("model"), name) => {
                let alias = config.alias(Some(name))?;
                self.alias = alias.name.clone();
                format!("Now using model: {} via {}", alias.name, alias.provider)
            }
            (Some("context"), "" | "list" | "detail") => {
                let depth = if argument == "detail" { Depth::Detail } else { Depth::List };
                overview(alias, &self.agent.preview(alias, None).await?.report, depth)
            }
            (Some("compact"), "") => {
                let spinner = terminal::spinner("Compacting");
                let report = tokio::select! {
                    report = self.agent.compact(alias) => report?,
                    () = ctrl_c() => anyhow::bail!("interrupted"),
                };
                drop(spinner);
                self.view.fitted(&report);
                match folded(&report) {
                    0 => "There is nothing to compact yet.".to_owned(),
                    count => format!(
                        "Compacted {}; the context is now {}.",
                        counted(count, "message", "messages"),
                        tokens(report.tokens)
                    ),
                }
            }
            (Some("new"), "") => {
                self.agent.start_over().await?;
                "Started a new conversation.".to_owned()
            }
            (Some("help"), _) => HELP.to_owned(),
            _ => anyhow::bail!("{line} is not a command. These are:\n{HELP}"),
        };
        Ok(terminal::report(answer)?)
    }
}
