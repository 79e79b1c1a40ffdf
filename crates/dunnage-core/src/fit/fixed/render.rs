//! Writes the prompt and the tool list that a set of rungs stands for.

use std::borrow::Cow;

use super::progressive::pointing_at;
use super::{Fixed, Rung, Subject, terse};
use crate::count::MESSAGE_FRAME;
use crate::draft::{Document, Loss, Piece, Place, Standing, Turns, WayBack};
use crate::fit::epoch::Choices;
use crate::harness::Harness;
use crate::outline::Section;
use crate::policy::file_name;
use crate::report::Kind;
use crate::request::{SystemBlock, Tool};

pub(super) const NAME_SEPARATOR: &str = "; ";
pub(super) const NO_TOOLS: &str = "You have no tools: you cannot run commands or read files.";

pub(in crate::fit) struct Rendered<'a> {
    pub(in crate::fit) system: Vec<SystemBlock>,
    pub(in crate::fit) tools: Vec<Tool>,
    pub(in crate::fit) tokens: usize,
    pub(in crate::fit) ways: Ways<'a>,
    pub(super) rungs: Vec<Rung>,
    pub(super) says_no_tools: bool,
}

/// The ways back that a request offers.
#[derive(Clone, Default)]
pub(in crate::fit) struct Ways<'a>(pub(super) Vec<&'a WayBack>);

impl<'a> Ways<'a> {
    pub(super) fn all(fixed: &Fixed<'a>) -> Self {
        Self(fixed.ways_back().collect())
    }

    /// The name of the tool that reaches `loss`.
    pub(in crate::fit) fn to(&self, loss: Loss) -> Option<&'a str> {
        self.0.iter().find(|way| way.reaches.contains(&loss)).map(|way| way.tool.name.as_str())
    }
}

impl Subject<'_> {
    /// Whether at this rung its group need not mention it as cut.
    pub(super) fn is_shown(self, rung: Rung) -> bool {
        rung == Rung::Whole || (rung == Rung::Brief && matches!(self, Self::Tool(_)))
    }

    /// Bare names of skills or tools need none of the text that explains their list.
    pub(super) fn needs_frame(self, rung: Rung) -> bool {
        rung == Rung::Whole || !matches!(self, Self::Entry(..))
    }

    fn loss(self) -> Option<Loss> {
        match self {
            Self::Section(document, _) => document.is_prose().then_some(Loss::Sections),
            Self::Entry(Kind::Skill, _) => Some(Loss::Skills),
            // A deferred tool is found through the harness's own search.
            Self::Entry(..) => None,
            Self::Tool(_) => Some(Loss::Tools),
        }
    }
}

impl<'a> Fixed<'a> {
    pub(super) fn ways_back(&self) -> impl Iterator<Item = &'a WayBack> {
        let has_tools = self.allowed_tools().next().is_some();
        self.draft.ways_back.iter().filter(move |_| has_tools)
    }

    /// `other_losses` are those outside the fixed part.
    pub(in crate::fit) fn render(&self, choices: &Choices, other_losses: &[Loss]) -> Rendered<'a> {
        let rungs = self.rungs(choices);
        let mut losses = other_losses.to_vec();
        losses.extend(self.draft.has_references.then_some(Loss::Sections));
        losses.extend(
            self.hidden(0..self.items.len(), &rungs)
                .filter_map(|item| self.items[item].subject.loss()),
        );
        let is_needed = |way: &&WayBack| {
            !choices.no_ways_back && way.reaches.iter().any(|loss| losses.contains(loss))
        };
        let ways = Ways(self.ways_back().filter(is_needed).collect());

        let offered =
            self.items.iter().zip(&rungs).filter_map(|(item, rung)| match (item.subject, rung) {
                (Subject::Tool(tool), Rung::Whole) => Some(tool.clone()),
                (Subject::Tool(tool), Rung::Brief) => Some(terse::shorten(tool)),
                _ => None,
            });
        let mut tools: Vec<Tool> = offered.collect();
        let unlisted: Vec<Tool> = (ways.0.iter().map(|way| &way.tool))
            .filter(|way| tools.iter().all(|tool| tool.name != way.name))
            .cloned()
            .collect();
        tools.extend(unlisted);

        let draft = self.draft;
        let expects_tools =
            draft.extended || draft.harness == Harness::OpenClaw || !draft.request.tools.is_empty();
        let says_no_tools = self.policy.is_chat_only() && expects_tools;
        let system = if says_no_tools || self.changes_prompt(&rungs) {
            self.system(&rungs, &ways, says_no_tools)
        } else {
            draft.request.system.clone()
        };
        let tokens = system
            .iter()
            .map(|block| MESSAGE_FRAME + self.counter.text(&block.text))
            .sum::<usize>()
            + tools.iter().map(|tool| self.counter.tool(tool)).sum::<usize>();
        Rendered { system, tools, tokens, ways, rungs, says_no_tools }
    }

    /// The items that the model may have, but does not get in a form that it can use.
    pub(super) fn hidden(
        &self,
        items: std::ops::Range<usize>,
        rungs: &[Rung],
    ) -> impl Iterator<Item = usize> {
        self.allowed(items).filter(|&item| !self.items[item].subject.is_shown(rungs[item]))
    }

    fn changes_prompt(&self, rungs: &[Rung]) -> bool {
        let narrowed = |piece: &Piece| matches!(piece, Piece::Document(document) if document.before_profile.is_some());
        let changed = |(item, &rung): (&super::Item, &Rung)| match item.subject {
            Subject::Tool(_) => rung == Rung::Named,
            _ => rung < Rung::Whole,
        };
        self.draft.extended
            || self.draft.pieces().any(narrowed)
            || self.items.iter().zip(rungs).any(changed)
    }

    fn system(&self, rungs: &[Rung], ways: &Ways, says_no_tools: bool) -> Vec<SystemBlock> {
        let (mut stable, mut closing, mut changing) = (Vec::new(), Vec::new(), Vec::new());
        for (group, piece) in self.groups.iter().map(|group| group.piece).enumerate() {
            let texts = match piece.map(Piece::place) {
                Some(Place::Closing) => &mut closing,
                Some(Place::Changing) => &mut changing,
                _ => &mut stable,
            };
            texts.extend(self.group_text(group, rungs, ways));
        }
        stable.extend(says_no_tools.then(|| NO_TOOLS.to_owned()));
        stable.append(&mut closing);

        // A client that keeps its changing part in a block of its own does so to cache the rest.
        let sent = &self.draft.request.system;
        if sent.len() < 2 {
            stable.append(&mut changing);
        }
        let mut cache = sent.iter().find_map(|block| block.cache.clone());
        ([stable, changing].into_iter().filter(|texts| !texts.is_empty()))
            .map(|texts| SystemBlock {
                cache: cache.take(),
                ..SystemBlock::new(texts.join("\n\n"))
            })
            .collect()
    }

    pub(super) fn group_text(&self, group: usize, rungs: &[Rung], ways: &Ways) -> Option<String> {
        let items = self.groups[group].items.clone();
        let mut body = String::new();
        for item in items.clone() {
            match (self.items[item].subject, rungs[item]) {
                (Subject::Section(document, section), Rung::Whole) => {
                    body.push_str(document.outline.text_of(section))
                }
                (Subject::Section(document, section), Rung::Brief) => {
                    body.push_str(&rules(document, section))
                }
                (Subject::Entry(_, entry), Rung::Whole) => body.push_str(&entry.text),
                _ => {}
            }
        }
        let (named, unnamed): (Vec<usize>, Vec<usize>) =
            self.hidden(items, rungs).partition(|&item| rungs[item] > Rung::Out);
        let names: Vec<&str> = named.iter().map(|&item| self.items[item].subject.name()).collect();
        if let Some(Piece::Document(document)) = self.groups[group].piece
            && document.turns != Turns::All
            && document.standing != Standing::File
        {
            body = pointing_at(ways.to(Loss::Sections), &body);
        }
        if body.trim().is_empty() && names.is_empty() {
            return self.stub(group, ways);
        }
        let (opening, closing) = self.frame(group);
        let is_framed = !body.is_empty()
            || self.items[self.groups[group].items.start].subject.needs_frame(Rung::Named);
        let text = if is_framed { format!("{opening}{body}{closing}") } else { body };
        let note = self.note(group, &names, unnamed.len(), ways).unwrap_or_default();
        Some(format!("{}\n{note}", text.trim_end()).trim().to_owned())
    }

    /// The text before and after a group's items.
    pub(super) fn frame(&self, group: usize) -> (Cow<'a, str>, &'a str) {
        match self.groups[group].piece {
            Some(Piece::Document(file)) if file.standing == Standing::File => {
                let name =
                    if file.turns == Turns::All { &file.name } else { file_name(&file.name) };
                (format!("## {name}\n").into(), "")
            }
            Some(Piece::Listing(listing)) => (listing.opening.as_str().into(), &listing.closing),
            _ => ("".into(), ""),
        }
    }

    /// Tells the model what a group lacks, and how to get it if it can.
    fn note(&self, group: usize, names: &[&str], unnamed: usize, ways: &Ways) -> Option<String> {
        let list = match (names.join(NAME_SEPARATOR), unnamed) {
            (_, 0) if names.is_empty() => return None,
            (names, 0) => names,
            (_, count) if names.is_empty() => count.to_string(),
            (names, count) => format!("{names}{NAME_SEPARATOR}{count} more"),
        };
        let subject = self.items[self.groups[group].items.clone()].first()?.subject;
        let (what, verb) = match subject {
            Subject::Section(..) => {
                (subject.loss().map(|_| "TRUNCATED. Sections not shown in full")?, "Read")
            }
            Subject::Entry(Kind::Skill, _) => ("Skills not described here", "Load"),
            Subject::Entry(..) => ("Other deferred tools", ""),
            Subject::Tool(_) => ("Tools that cannot be called now", "Load"),
        };
        let way = subject
            .loss()
            .and_then(|loss| ways.to(loss))
            .map(|tool| format!(". {verb} them with {tool}"));
        Some(format!("[{what}: {list}{}]", way.unwrap_or_default()))
    }

    /// As long as a group's note can be, without the names that its items pay for.
    pub(super) fn longest_note(&self, group: usize, ways: Ways) -> String {
        self.note(group, &[""], self.groups[group].items.len(), &ways).unwrap_or_default()
    }
}

/// A section's heading and its binding rules.
pub(super) fn rules(document: &Document, section: &Section) -> String {
    let text = document.outline.text();
    let heading = section.range.start..section.body_start;
    let lines =
        [&heading].into_iter().chain(&section.rules).map(|span| text[span.clone()].trim_end());
    let lines: String =
        lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect();
    lines + "\n"
}
