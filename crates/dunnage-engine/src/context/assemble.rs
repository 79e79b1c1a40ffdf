//! Adds to a draft what Dunnage itself supplies: the Agent Profile's prompt, the workspace,
//! progressive context, and the agent's tools.

use dunnage_core::draft::{Document, Listing, Piece, Standing, Turns};
use dunnage_core::harness::Harness;
use dunnage_core::policy::Fate;
use dunnage_core::report::{Decision, Kind, Outcome};

use super::{Caller, Context, Door, ways_back};
use crate::error::Error;
use crate::packs::Profile;
use crate::progressive::{Closing, Shelf, plan};
use crate::tools;
use crate::workspace::Workspace;

const READER: &str = "read_file";
const WRITER: &str = "write_file";

impl Context {
    pub(super) async fn assemble(&mut self, profile: &Profile) -> Result<(), Error> {
        if self.caller.door == Door::Agent {
            Box::pin(self.add_tools()).await;
            self.draft.request.reply_limit = self.alias.policy.max_tokens;
        }
        if let Some(prompt) = &profile.system_prompt {
            self.draft.add(prompt.value.clone());
        }
        let shelf = self.open_shelf()?;
        if let Some(shelf) = &shelf {
            self.alias.policy.bootstrap = shelf.policy().bootstrap.clone();
            let has_plugin = self.engine.harness_workspace().is_some() && self.home.is_some();
            if has_plugin {
                self.complete_files(shelf)?;
            }
            self.prefer_own_copies(shelf)?;
            if self.home.is_some() && !has_plugin {
                self.add_files(shelf)?;
                if profile.system_prompt.is_none() {
                    self.add_instructions();
                }
                self.add_where_to_remember();
                self.add_skills(shelf.workspace());
            }
            self.add_closing(shelf)?;
        }
        self.shelf = shelf;
        self.draft.ways_back = self.ways_back();
        Ok(())
    }

    async fn add_tools(&mut self) {
        let (config, allowed) = (self.engine.config(), &self.alias.policy.tools.value);
        let mut tools = tools::definitions(config);
        if self.memory().is_some_and(|memory| memory.exists()) {
            tools.push(ways_back::memory_search());
        }
        for tool in self.engine.mcp_servers().tools(config, allowed, &mut self.warnings).await {
            if tools.iter().any(|known| known.name == tool.name) {
                let name = tool.name;
                self.warnings.push(format!("An MCP tool is left out: its name, {name}, is taken"));
            } else {
                tools.push(tool);
            }
        }
        self.draft.request.tools = tools;
    }

    /// OpenClaw brings the workspace's files itself, so only progressive context has more to add.
    fn open_shelf(&self) -> Result<Option<Shelf>, Error> {
        let Caller { session, privacy, .. } = &self.caller;
        let is_progressive = self.draft.harness() == Harness::OpenClaw
            && plan::settings_for(self.engine.config(), session.agent()).is_some();
        (self.home.is_some() || is_progressive)
            .then(|| Shelf::open(&self.engine, session.agent(), *privacy, &self.alias.policy))
            .transpose()
    }

    /// Makes whole the files that OpenClaw cut, and adds those that the settings ask for.
    fn complete_files(&mut self, shelf: &Shelf) -> Result<(), Error> {
        let cut = self.draft.documents().filter(|it| {
            it.standing == Standing::File && self.draft.harness().has_cut(it.outline.text())
        });
        for name in cut.map(|file| file.name.clone()).collect::<Vec<_>>() {
            // If it cannot be read, what OpenClaw sent of it is still good.
            let whole = shelf.workspace().file(&name).ok().flatten();
            if let Some(whole) = whole.filter(|file| shelf.may_see(file)) {
                self.draft.remove(&name);
                self.draft.add(Document::file(name, whole.outline));
            }
        }
        for file in shelf.asked_for()? {
            if !self.holds(&file.name) {
                self.draft.add(Document::file(file.name, file.outline));
            }
        }
        Ok(())
    }

    /// Replaces the files that a harness sent with the agent's own copies.
    fn prefer_own_copies(&mut self, shelf: &Shelf) -> Result<(), Error> {
        let files = self.draft.documents().filter(|it| it.standing == Standing::File);
        for name in files.map(|file| file.name.clone()).collect::<Vec<_>>() {
            if let Some(own) = shelf.own_copy(&name)?.filter(|own| shelf.may_see(own)) {
                // The harness may have sent both.
                shelf.own_path(&name).inspect(|path| self.draft.remove(path));
                self.draft.remove(&name);
                self.draft.add(Document::file(own.name, own.outline));
            }
        }
        Ok(())
    }

    fn add_files(&mut self, shelf: &Shelf) -> Result<(), Error> {
        let files = shelf.prompt_files()?;
        for file in files.found {
            if self.holds(&file.name) {
                continue;
            }
            if shelf.may_see(&file) {
                self.draft.add(Document::file(file.name, file.outline));
            } else {
                self.draft.withheld.push(file.withheld());
            }
        }
        self.report_missing(files.missing, shelf.workspace());
        Ok(())
    }

    fn add_closing(&mut self, shelf: &Shelf) -> Result<(), Error> {
        let Closing { documents, missing, withheld } = shelf.closing()?;
        // Decided for all turns at once, so that the tools stay as they are when the reminder comes.
        self.draft.has_references =
            documents.iter().any(|it| it.turns == Turns::Later) || !shelf.ids().is_empty();
        for document in documents {
            if document.standing == Standing::File && self.holds(&document.name) {
                if self.alias.policy.bootstrap.fate(&document.name) == Fate::Keep {
                    continue;
                }
                self.draft.remove(&document.name);
            }
            self.draft.add(document);
        }
        self.draft.withheld.extend(withheld);
        self.report_missing(missing, shelf.workspace());
        Ok(())
    }

    fn holds(&self, name: &str) -> bool {
        self.draft.pieces().any(|piece| piece.name().eq_ignore_ascii_case(name))
    }

    fn report_missing(&mut self, names: Vec<String>, workspace: &Workspace) {
        for name in names {
            let folder = workspace.root().join("");
            self.warnings.push(format!(
                "Workspace file '{name}' not found in {} (WORKSPACE_FILE_NOT_FOUND)",
                folder.display()
            ));
            self.draft.withheld.push(Decision::withheld(
                Kind::File,
                name,
                Outcome::Missing,
                "not found",
            ));
        }
    }

    /// They speak only of tools that the model has.
    fn add_instructions(&mut self) {
        if ["bash", READER, WRITER].iter().any(|tool| self.has_tool(tool)) {
            let text = include_str!("../prompts/agent.md");
            self.draft.add(Document::instructions("Base instructions", Standing::Useful, text));
        }
    }

    fn add_where_to_remember(&mut self) {
        if self.has_tool(WRITER) && self.memory().is_some() {
            let today = jiff::ZonedDateTime::now().date().to_string();
            let text = include_str!("../prompts/remember.md").replace("{date}", &today);
            self.draft.add(Document::instructions("Where to remember", Standing::Useful, text));
        }
    }

    fn add_skills(&mut self, workspace: &Workspace) {
        if self
            .draft
            .pieces()
            .any(|piece| matches!(piece, Piece::Listing(listing) if listing.kind == Kind::Skill))
        {
            return;
        }
        let skills = workspace.skills();
        let withheld = |skill: &crate::workspace::SkippedSkill| {
            Decision::withheld(
                Kind::Skill,
                &skill.name,
                Outcome::Excluded,
                skill.reason.to_string(),
            )
        };
        self.draft.withheld.extend(skills.skipped.iter().map(withheld));
        self.draft.add(Listing::skills(&skills.usable, self.reader()));
    }

    /// The tool that opens a skill.
    pub(super) fn reader(&self) -> Option<&'static str> {
        [READER, "read"].into_iter().find(|tool| self.has_tool(tool))
    }

    fn has_tool(&self, name: &str) -> bool {
        self.alias.policy.tools.value.allows(name)
            && self.draft.request.tools.iter().any(|tool| tool.name == name)
    }
}
