//! Progressive context, for a harness that writes its own prompt.

use dunnage_core::draft::Turns;
use dunnage_core::policy::{Fate, Policy};
use dunnage_core::wire::Dialect;
use dunnage_engine::Engine;
use dunnage_engine::progressive::Shelf;
use dunnage_engine::session::Privacy;

use crate::home::Home;

#[test]
fn a_harness_gets_the_text_of_each_turn_and_the_fate_of_each_file() {
    let settings = "{contextRoutingIndex: Ask ops., compactReminder: Mind the rules., agents: {ops: {\
        firstTurnFiles: [RULES.md, MEMORY.md], injectRoutingIndex: true, \
        bootstrapKeep: [soul.md], bootstrapCompact: {USER.md: On demand.}}}}";
    let config = format!("plugins: {{entries: {{progressive-context: {{config: {settings}}}}}}}");
    let home = Home::with(&[
        ("config.yaml", &config),
        ("workspace/agents/RULES.md", "Be kind.\n"),
        ("workspace/agents/MEMORY.md", "Private.\n"),
    ]);
    let engine = Engine::new(home.config()).unwrap();
    let policy = Policy::new("m", Dialect::Chat);
    let shelf = Shelf::open(&engine, "ops", Privacy::Shared, &policy).unwrap();

    assert_eq!(shelf.closing_text(Turns::First).unwrap(), "Ask ops.\n\n## RULES.md\nBe kind.");
    assert_eq!(shelf.closing_text(Turns::Later).unwrap(), "Mind the rules.");
    let fates = ["SOUL.md", "USER.md", "TOOLS.md"].map(|file| shelf.policy().bootstrap.fate(file));
    assert_eq!(fates, [Fate::Keep, Fate::Stub("On demand."), Fate::Drop]);
}
