//! What each of OpenClaw's own sections is for.

use crate::draft::Standing::{self, Essential, Optional, Plain, Repetition, Useful};

/// The tools without which a section means nothing.
#[derive(Clone, Copy)]
pub(super) enum Needs {
    Nothing,
    AnyTool,
    Tool(&'static str),
}

use Needs::{AnyTool, Nothing, Tool};

/// Names for the parts of the prompt that have no heading of their own.
pub(super) const OPENING: &str = "Opening";
pub(super) const TOOL_LIST: &str = "Tool list";

pub(super) fn describe(heading: &str) -> (Standing, Needs) {
    match heading {
        "Safety" => (Essential, Nothing),
        "Runtime Context" | "Temporal Context" | "Silent Replies" => (Useful, Nothing),
        OPENING | "Tool availability" | "Workspace" | "Directory Roles" | "Sandbox"
        | "Bootstrap Pending" => (Useful, AnyTool),
        "Tool Call Style" | "Execution Bias" | "Runtime" => (Useful, AnyTool),
        "Memory Recall" => (Useful, Tool("memory_search")),
        "Skill Workshop" => (Optional, Tool("skill_workshop")),
        "Delegation" | "Proactive Sub-Agent Orchestration" => (Optional, Tool("sessions_spawn")),
        "Tooling"
        | "Promised Work"
        | "OpenClaw Control"
        | "Documentation"
        | "Model Aliases"
        | "Messaging"
        | "Reactions"
        | "Assistant Output Directives"
        | "UI Presentation"
        | "Control UI Embed"
        | "Control UI Side Chat"
        | "Collapsible Details"
        | "Voice (TTS)"
        | "Bootstrap Context Notice" => (Optional, AnyTool),
        "Project Memory" => (Plain, AnyTool),
        TOOL_LIST | "Workspace Files (injected)" | "Project Context" => (Repetition, AnyTool),
        _ => (Plain, Nothing),
    }
}

/// Lines that are about a tool without naming it as code, by how they start.
pub(super) const LINES_ABOUT_TOOLS: &[(&str, &str)] = &[
    ("Before input: process log", "process"),
    ("Long wait: no rapid poll", "exec"),
    ("For task-authorized commands", "exec"),
    ("Follow each spawn's", "sessions_spawn"),
    ("For announcing children", "sessions_spawn"),
    ("Treat subagent outputs", "sessions_spawn"),
    ("Default to subagents", "sessions_spawn"),
    ("Promote = restate", "automations"),
    ("For every repository-specific memory entry", "write"),
];
