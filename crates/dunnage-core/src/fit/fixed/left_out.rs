//! What the model may use but was not sent, for those who bring it back.

use super::{Fixed, Rendered, Subject};
use crate::draft::{Document, Entry};
use crate::outline::Section;
use crate::report::Kind;
use crate::request::Tool;

/// Never holds anything that the profile excludes.
#[derive(Clone, Debug, Default)]
pub struct LeftOut<'a> {
    pub sections: Vec<(&'a Document, &'a Section)>,
    pub skills: Vec<&'a Entry>,
    pub tools: Vec<&'a Tool>,
}

impl<'a> Fixed<'a> {
    pub(in crate::fit) fn left_out(&self, rendered: &Rendered) -> LeftOut<'a> {
        let mut left_out = LeftOut::default();
        for item in self.hidden(0..self.items.len(), &rendered.rungs) {
            match self.items[item].subject {
                Subject::Section(document, section) => left_out.sections.push((document, section)),
                Subject::Entry(Kind::Skill, skill) => left_out.skills.push(skill),
                Subject::Entry(..) => {}
                Subject::Tool(tool) => left_out.tools.push(tool),
            }
        }
        left_out
    }
}
