//! Adds to a draft what Dunnage itself supplies: the Agent Profile's prompt, the workspace, and the
//! agent's tools.

use dunnage_core::draft::{Document, Listing, Piece, Standing};
use dunnage_core::report::{Decision, Kind, Outcome};

use super::{Context, Door, ways_back};
use crate::error::Error;
use crate::packs::Profile;
use crate::session::Privacy;
use crate::tools;
use crate::workspace::Workspace;

const READER: &str = "read_file";
const WRITER: &str = "write_file";

impl Context {
    pub(super) fn assemble(&mut self, profile: &Profile) -> Result<(), Error> {
        if self.caller.door == Door::Agent {
            self.draft.request.tools = tools::definitions(self.engine.config());
            self.draft.request.reply_limit = self.alias.policy.max_tokens;
            if self.memory().is_some_and(|memory| memory.exists()) {
                self.draft.request.tools.push(ways_back::memory_search());
            }
        }
        self.draft.ways_back = ways_back::for_door(self.caller.door, &self.draft.request);
        if let Some(prompt) = &profile.system_prompt {
            self.draft.add(prompt.value.clone());
        }
        if let Some(home) = self.home.clone() {
            self.add_files(&home.workspace)?;
            if profile.system_prompt.is_none() {
                self.add_instructions();
            }
            self.add_skills(&home.workspace);
        }
        Ok(())
    }

    fn add_files(&mut self, workspace: &Workspace) -> Result<(), Error> {
        let files = workspace.files(&self.alias.policy)?;
        for file in files.found {
            let is_sent = |piece: &Piece| piece.name().eq_ignore_ascii_case(&file.name);
            if self.draft.pieces().any(is_sent) {
                continue;
            }
            if file.private && self.caller.privacy != Privacy::Private {
                let withheld = Decision::withheld(
                    Kind::File,
                    file.name,
                    Outcome::Excluded,
                    "the session is not private",
                );
                self.draft.withheld.push(withheld);
            } else {
                self.draft.add(Document::file(file.name, file.outline));
            }
        }
        for name in files.missing {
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
        Ok(())
    }

    /// They speak only of tools that the model has.
    fn add_instructions(&mut self) {
        if !["bash", READER, WRITER].iter().any(|tool| self.has_tool(tool)) {
            return;
        }
        let mut text = include_str!("../prompts/agent.md").to_owned();
        if self.has_tool(WRITER) && self.memory().is_some() {
            let today = jiff::ZonedDateTime::now().date().to_string();
            text.push_str(&include_str!("../prompts/remember.md").replace("{date}", &today));
        }
        self.draft.add(Document::instructions("Base instructions", Standing::Useful, text));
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
