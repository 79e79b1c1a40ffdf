//! The window as one line. Each part has its own shade, so that it reads without colour too.

use dunnage_core::report::{Kind, Report};

use super::number;

const WIDTH: usize = 30;

/// `[████▓▓▒·······] 23%  █ prompt 1,204  ▓ tools 600  ▒ conversation 80`
pub(crate) fn window(report: &Report) -> Option<String> {
    let window = report.window?;
    let tools = report.of_kind(Kind::Tool).map(|tool| tool.tokens_after).sum::<usize>();
    let tools = tools.min(report.fixed_tokens);
    let parts = [
        ('█', "prompt", report.fixed_tokens - tools),
        ('▓', "tools", tools),
        ('▒', "conversation", report.tokens.saturating_sub(report.fixed_tokens)),
    ];
    let (mut cells, mut legend, mut so_far) = (Vec::new(), String::new(), 0);
    for (shade, name, tokens) in parts.into_iter().filter(|(.., tokens)| *tokens > 0) {
        so_far += tokens;
        cells.resize((so_far * WIDTH).div_ceil(window).min(WIDTH), shade);
        legend += &format!("  {shade} {name} {}", number(tokens));
    }
    cells.resize(WIDTH, '·');
    let percent = (report.tokens * 100).div_ceil(window);
    Some(format!("[{}] {percent}%{legend}", String::from_iter(cells)))
}
