//! The inspector: one self-contained page, drawn from reports alone.
//!
//! This side writes the reports into the page as JSON. The scripts in `page/` draw them, and put
//! every piece of text into the document as a text node.

mod data;

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use dunnage_core::report::Report;
use jiff::Timestamp;
use sha2::{Digest, Sha256};

/// The most requests of one conversation that a page shows.
pub(crate) const MOST_TURNS: usize = 100;

const STYLE: &str = include_str!("page/style.css");
/// They share one scope, so that the page needs no build step.
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("page/parts.js"),
    include_str!("page/window.js"),
    include_str!("page/treemap.js"),
    include_str!("page/decisions.js"),
    include_str!("page/search.js"),
    include_str!("page/session.js"),
    include_str!("page/main.js"),
);

#[derive(Default)]
pub(crate) struct Page<'a> {
    /// What can be explored in full: one request, or one for each alias.
    pub(crate) reports: Vec<&'a Report>,
    /// The requests of their conversation, oldest first.
    pub(crate) turns: Vec<Listed<'a>>,
    /// Other requests to choose from, newest first.
    pub(crate) recent: Vec<Listed<'a>>,
    /// What a reader must know of how the reports came about.
    pub(crate) notes: Vec<&'a str>,
}

/// A request that is only mentioned.
#[derive(Clone)]
pub(crate) struct Listed<'a> {
    pub(crate) report: &'a Report,
    pub(crate) time: Option<Timestamp>,
    /// Where its own page is.
    pub(crate) link: Option<String>,
}

impl Page<'_> {
    pub(crate) fn html(&self) -> String {
        // Without a `<`, no text can end the element that holds it.
        let data = data::of(self).to_string().replace('<', "\\u003c");
        let script = BASE64_STANDARD.encode(Sha256::digest(SCRIPT));
        format!(
            include_str!("page/frame.html"),
            script_hash = script,
            style = STYLE,
            data = data,
            script = SCRIPT
        )
    }

    /// The page holds the prompt's text, so a new file is its owner's alone.
    pub(crate) fn write(&self, file: &Path) -> anyhow::Result<()> {
        (OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(file))
            .and_then(|mut opened| opened.write_all(self.html().as_bytes()))
            .with_context(|| format!("cannot write {}", file.display()))?;
        crate::terminal::note(format_args!("Wrote {}", file.display()));
        Ok(())
    }
}
