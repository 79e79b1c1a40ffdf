//! The one order in which room is given out. Read from the end, it is the order of cuts.

use std::collections::HashSet;

use super::{Fixed, Rung, Subject};
use crate::draft::{Document, Standing};
use crate::outline::Section;
use crate::report::Kind;
use crate::request::ToolChoice;

/// Once cutting is needed, a model is offered no more tools than this.
pub(super) const MOST_TOOLS: usize = 32;
/// How many of the skills that match a message are shown before other things get room.
const LIKELY_SKILLS: usize = 3;
/// Under `auto`, how many of the tools or skills that nothing calls for are still named.
const NAMED_ON_DEMAND: usize = 32;

/// Reading and the shell, by the names that harnesses give them. With these a model can reach most other things.
const BASIC_TOOLS: &[&str] = &["read", "read_file", "exec", "bash", "shell", "run_shell_command"];

/// Of the tools that nothing calls for yet, these are the likeliest to be wanted.
const COMMON_TOOLS: &[&str] =
    &["write", "write_file", "edit", "tool_search", "web_search", "web_fetch"];

/// Instructions of at most this many bytes, such as the working directory, cost too little to lose.
const ONE_LINER: usize = 200;

/// Items, and the rung that each should reach.
pub(super) type Wants = Vec<(usize, Rung)>;
/// Wants of equal standing.
pub(super) type Tier = Vec<Wants>;

/// What the conversation has shown that it needs.
#[derive(Default)]
pub(in crate::fit) struct Interest {
    /// Tools and skills that the model asked for.
    pub(in crate::fit) loaded: Vec<String>,
    /// Tools that it has called, newest first.
    pub(in crate::fit) used: Vec<String>,
    /// The items that match the current request, best first.
    pub(in crate::fit) relevant: Vec<usize>,
    /// The items that the epoch before this one showed.
    pub(in crate::fit) shown_before: Vec<usize>,
    /// There is no shortage: only `auto` holds anything back.
    pub(in crate::fit) roomy: bool,
    /// How many messages the conversation has.
    pub(in crate::fit) depth: usize,
}

impl Interest {
    pub(in crate::fit) const MOST_LOADED: usize = MOST_TOOLS / 4;
}

impl<'a> Fixed<'a> {
    /// The first tier is given whatever it costs.
    pub(super) fn order(&self, interest: &Interest) -> Vec<Tier> {
        use Rung::{Brief, Named, Out, Whole};
        use Standing::{Essential, Optional, Plain, Repetition, Useful};

        let sections = |test: &dyn Fn(&Document, &Section) -> bool| self.sections(test);
        let of = |standing: Standing| sections(&|document, _| document.standing == standing);

        let prose = sections(&|document, _| document.is_prose());
        let safety =
            sections(&|document, section| document.standing == Plain && is_about_safety(section));
        let marked = sections(&|_, section| section.marked_keep);
        let mut rules =
            sections(&|document, section| document.is_prose() && !section.rules.is_empty());
        rules.sort_by_cached_key(|&item| !matches!(self.items[item].subject, Subject::Section(_, section) if section.is_all_rules()));
        let one_liners = sections(&|document, _| {
            document.standing == Useful && document.outline.text().len() <= ONE_LINER
        });
        let identity = sections(&|document, section| {
            document.is_identity() || (document.standing == Plain && section.range.start == 0)
        });
        let of_identity: HashSet<usize> = identity.iter().copied().collect();
        let identity_rules: Vec<usize> =
            rules.iter().copied().filter(|item| of_identity.contains(item)).collect();
        let about_user = sections(&|document, _| document.name.eq_ignore_ascii_case("USER.md"));
        let mut seen = HashSet::new();
        let first_of_each: Vec<usize> =
            prose.iter().copied().filter(|&item| seen.insert(self.items[item].group)).collect();

        let tools = self.ranked(interest, |subject| matches!(subject, Subject::Tool(_)));
        let deferred =
            self.ranked(interest, |subject| matches!(subject, Subject::Entry(Kind::Tool, _)));
        let skills = self.ranked(interest, |subject| subject.kind() == Kind::Skill);
        let most_tools = if interest.roomy && !self.policy.tools.value.is_on_demand() {
            usize::MAX
        } else {
            MOST_TOOLS - self.ways_back().count()
        };
        let offered = first(&tools.wanted, most_tools);
        let likely_skills =
            first(&skills.wanted, skills.needed + skills.relevant.min(LIKELY_SKILLS));
        let forced = match &self.draft.request.tool_choice {
            Some(ToolChoice::Named(_) | ToolChoice::Required) => first(&tools.wanted, 1),
            _ => &[],
        };
        let repetition = if interest.roomy { of(Repetition) } else { Vec::new() };

        vec![
            // Never dropped.
            vec![at(Whole, &of(Essential)), at(Whole, &safety), at(Brief, forced)],
            // Each file can at least say that it was cut.
            vec![at(Out, &first_of_each)],
            // Cut last.
            vec![at(Whole, &marked)],
            vec![
                at(Brief, first(offered, tools.needed)),
                [at(Brief, &identity_rules), at(Whole, &identity)].concat(),
                at(Brief, &rules),
                at(Whole, &one_liners),
            ],
            // What the model needs to work, and to know what it lacks.
            vec![
                at(Whole, likely_skills),
                at(Brief, offered),
                at(Named, &prose),
                at(Whole, &about_user),
                at(Whole, &of(Useful)),
                at(Named, first(&skills.named, MOST_TOOLS)),
            ],
            vec![
                at(Whole, &prose),
                at(Named, &skills.named),
                at(Named, &deferred.named),
                at(Named, &tools.named),
            ],
            // Cut first.
            vec![at(Whole, &skills.wanted), at(Whole, offered)],
            vec![at(Whole, &of(Optional)), at(Whole, &deferred.wanted), at(Whole, &repetition)],
        ]
    }

    /// Every document's first section, then every second one, and so on: people put what matters at the top.
    fn sections(&self, test: &dyn Fn(&Document, &Section) -> bool) -> Vec<usize> {
        let passes = |&item: &usize| matches!(self.items[item].subject, Subject::Section(document, section) if self.deferral(document).is_none() && test(document, section));
        let mut sections: Vec<usize> = self.allowed(0..self.items.len()).filter(passes).collect();
        sections.sort_by_key(|&item| item - self.groups[self.items[item].group].items.start);
        sections
    }

    fn ranked(&self, interest: &Interest, test: impl Fn(Subject) -> bool) -> Ranked {
        let all: Vec<usize> = self
            .allowed(0..self.items.len())
            .filter(|&item| test(self.items[item].subject))
            .collect();
        let name = |item: usize| self.items[item].subject.name();
        let is_tool = |item: usize| self.items[item].subject.kind() == Kind::Tool;
        let forced = self.draft.request.tool_choice.as_ref();
        let among = |items: &[usize]| {
            items.iter().copied().filter(|item| all.binary_search(item).is_ok()).collect::<Vec<_>>()
        };
        let which = |test: &dyn Fn(usize) -> bool| {
            all.iter().copied().filter(|&item| test(item)).collect::<Vec<_>>()
        };
        let used = interest.used.iter().filter_map(|tool| {
            all.iter().copied().find(|&item| is_tool(item) && name(item) == tool)
        });

        let mut order = indexmap::IndexSet::<usize>::new();
        order.extend(which(&|item| matches!(forced, Some(ToolChoice::Named(tool)) if is_tool(item) && tool == name(item))));
        order.extend(interest.loaded.iter().flat_map(|loaded| which(&|item| name(item) == loaded)));
        order.extend(which(&|item| is_tool(item) && self.is_basic(name(item))));
        // A long conversation has used many tools, and must still have room for the one that it needs now.
        order.extend(used.take(MOST_TOOLS / 2));
        let needed = order.len();
        order.extend(among(&interest.relevant));
        let relevant = order.len() - needed;
        order.extend(among(&interest.shown_before));
        let on_demand = all.first().is_some_and(|&item| self.is_on_demand(item));
        let must_call = forced == Some(&ToolChoice::Required);
        let wanted = if on_demand { order.len().max(usize::from(must_call)) } else { all.len() };
        order.extend(which(&|item| is_tool(item) && is_among(COMMON_TOOLS, name(item))));
        order.extend(&all);
        let all: Vec<usize> = order.into_iter().collect();
        let named = if on_demand { wanted + NAMED_ON_DEMAND } else { all.len() };
        Ranked {
            wanted: first(&all, wanted).to_vec(),
            named: first(&all, named).to_vec(),
            needed,
            relevant,
        }
    }

    /// Whether the profile says `auto` or lean for it.
    pub(super) fn is_on_demand(&self, item: usize) -> bool {
        match self.items[item].subject.kind() {
            Kind::Tool => self.policy.tools.value.is_on_demand(),
            Kind::Skill => self.policy.skills.value.is_on_demand(),
            _ => false,
        }
    }

    fn is_basic(&self, tool: &str) -> bool {
        is_among(BASIC_TOOLS, tool)
            || self.draft.harness.is_dispatcher(tool)
            || self.policy.tools.value.carries_reply(tool)
    }
}

/// Tools or skills, best first: the `needed` ones, then the `relevant` ones, then the rest.
struct Ranked {
    /// Those that may be shown whole. Under `auto` it stops before the rest.
    wanted: Vec<usize>,
    named: Vec<usize>,
    needed: usize,
    relevant: usize,
}

fn is_among(names: &[&str], tool: &str) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(tool))
}

fn is_about_safety(section: &Section) -> bool {
    section.heading.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| word == "safety")
}

fn at(rung: Rung, items: &[usize]) -> Wants {
    items.iter().map(|&item| (item, rung)).collect()
}

fn first(items: &[usize], count: usize) -> &[usize] {
    &items[..count.min(items.len())]
}
