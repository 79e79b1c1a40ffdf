//! Whatever stands between OpenClaw's marks is split, with its tools allowed or not.
#![no_main]

use dunnage_core::draft::Draft;
use dunnage_core::harness::Harness;
use dunnage_core::policy::{Policy, Selection};
use dunnage_core::request::{Request, SystemBlock};
use dunnage_core::wire::Dialect;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let prompt =
        format!("<!-- openclaw:attempt:STABLE -->\n{text}\n<!-- /openclaw:attempt:STABLE -->");
    for tools in [Selection::All, Selection::None] {
        let mut policy = Policy::new("m", Dialect::Chat);
        policy.tools.value = tools;
        let request = Request { system: vec![SystemBlock::new(&prompt)], ..Request::default() };
        assert_eq!(Draft::new(request, &policy).harness(), Harness::OpenClaw);
    }
});
