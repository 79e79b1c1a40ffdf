//! Any SKILL.md gives a name and a description that are one line each.
#![no_main]
#![expect(dead_code, reason = "the engine uses the rest of these two files")]

// They are private to the engine, which is also minutes longer to build.
#[path = "../../crates/dunnage-engine/src/workspace/front_matter.rs"]
mod front_matter;
#[path = "../../crates/dunnage-engine/src/syntax.rs"]
mod syntax;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for text in [text, &format!("---\nname: {text}"), &format!("---\nmetadata: {text}")] {
        let manifest = front_matter::Manifest::parse(text);
        for line in [manifest.name, manifest.description].into_iter().flatten() {
            assert!(!line.is_empty() && !line.contains('\n'));
        }
    }
});
