//! Everything that could be sent, before a policy or a window has had its say.

mod piece;

use std::sync::Arc;

pub use piece::{Document, Entry, Listing, Piece, Place, Standing, Turns};

use crate::harness::{self, Harness};
use crate::policy::Policy;
use crate::report::{Decision, Kind, Outcome};
use crate::request::{Message, Request, Tool};

/// The tool that stubs and reminders point to. The fit puts in its place the one that the model has.
pub const WORKSPACE_CONTEXT: &str = "workspace_context";

#[derive(Clone, Debug)]
pub struct Draft {
    /// The history, the tools and the other fields. Its `system` is what the client sent, which
    /// leaves unchanged if all of `pieces` do.
    pub request: Request,
    /// What a harness appends and never replays. It is counted and sent last, but is never
    /// hashed, pinned to, or taken for the user's request.
    pub tail: Vec<Message>,
    /// Decisions that were made before the fit, for the report.
    pub withheld: Vec<Decision>,
    /// Tools that reach what the fit leaves out. Each is offered only when it has something to reach.
    pub ways_back: Vec<WayBack>,
    /// There are files to reach besides those in the prompt, even if nothing is cut.
    pub has_references: bool,
    pub(crate) pieces: Vec<Arc<Piece>>,
    pub(crate) harness: Harness,
    /// `pieces` is no longer just the client's prompt.
    pub(crate) extended: bool,
}

impl Draft {
    /// Takes a request apart. A harness's prompt is split into its files, skills and sections;
    /// any other is plain Markdown.
    pub fn new(mut request: Request, policy: &Policy) -> Self {
        let (harness, pieces) = harness::split(&request.system, &policy.tools.value);
        let tail = harness.take_tail(&mut request.messages);
        request.reply_limit = harness.repair_reply_limit(request.reply_limit, policy);
        let dialect = request.origin.unwrap_or(policy.dialect);
        let exclude = |name| {
            let reason = format!("not in {}.tools", policy.tools.source);
            Decision::withheld(Kind::Tool, name, Outcome::Excluded, reason)
        };
        let side_tools = dialect.limit_side_tools(&mut request, &policy.tools.value);
        Self {
            request,
            tail,
            withheld: side_tools.into_iter().map(exclude).collect(),
            ways_back: Vec::new(),
            has_references: false,
            pieces,
            harness,
            extended: false,
        }
    }

    /// Adds to the prompt. Where the piece goes is decided by its [`Place`].
    pub fn add(&mut self, piece: impl Into<Piece>) {
        self.pieces.push(Arc::new(piece.into()));
        self.extended = true;
    }

    /// Takes the piece of that name out of the prompt.
    pub fn remove(&mut self, name: &str) {
        let before = self.pieces.len();
        self.pieces.retain(|piece| !piece.name().eq_ignore_ascii_case(name));
        self.extended |= self.pieces.len() < before;
    }

    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().map(Arc::as_ref)
    }

    pub fn documents(&self) -> impl Iterator<Item = &Document> {
        self.pieces().filter_map(|piece| match piece {
            Piece::Document(document) => Some(document),
            Piece::Listing(_) => None,
        })
    }

    pub fn harness(&self) -> Harness {
        self.harness
    }
}

/// A tool that brings back some kinds of what was left out.
#[derive(Clone, Debug)]
pub struct WayBack {
    pub tool: Tool,
    pub reaches: &'static [Loss],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    Sections,
    Tools,
    Skills,
    History,
}
