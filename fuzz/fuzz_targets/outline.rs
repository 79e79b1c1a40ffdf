//! Sections cover a text without gaps, have names of their own, and hold their rules.
#![no_main]

use std::collections::HashSet;

use dunnage_core::outline::Outline;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let outline = Outline::parse(text);
    let covered: String = outline.sections().iter().map(|it| outline.text_of(it)).collect();
    assert!(covered == text || text.trim().is_empty());

    let mut names = HashSet::new();
    for section in outline.sections() {
        assert!(names.insert(&section.name));
        assert!(text.get(section.range.start..section.body_start).is_some());
        assert!(text.get(section.body_start..section.range.end).is_some());
        assert!(section.rules.iter().all(|rule| text.get(rule.clone()).is_some()));
    }
});
