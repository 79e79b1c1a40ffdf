//! A skill, as a prompt lists it.

/// A folder of instructions that the model reads when a task calls for them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// The path of its SKILL.md, as the model should pass it to a file tool.
    pub location: String,
}
