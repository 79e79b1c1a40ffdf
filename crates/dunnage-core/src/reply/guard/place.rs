//! Where in its prose a reply has got to. What is quoted, in code, or only thought is shown, and not done.

const THOUGHT_START: u64 = u64::from_be_bytes(*b"\0<think>");
const THOUGHT_END: u64 = u64::from_be_bytes(*b"</think>");

#[derive(Default)]
pub(super) struct Place {
    pub(super) has_words: bool,
    last: char,
    /// The last eight characters, a byte each.
    recent: u64,
    line: Line,
    /// The backticks or tildes that have just come in a row, and whether they began their line.
    run: (usize, bool),
    code: Option<Code>,
    quote: Option<Quote>,
    /// The single quote that has just closed may turn out to be an apostrophe.
    may_reopen: bool,
    in_thought: bool,
}

#[derive(Default)]
struct Line {
    indent: usize,
    /// The first character after the indent.
    first: Option<char>,
}

struct Code {
    mark: char,
    length: usize,
    spans_lines: bool,
}

struct Quote {
    closer: char,
    /// The quotation marks of JSON within a quotation do not end it.
    braces: usize,
}

impl Place {
    pub(super) fn may_start_call(&self, next: char) -> bool {
        let is_in_a_word = next.is_ascii_alphabetic()
            && (self.last.is_ascii_alphanumeric() || "_-./:".contains(self.last));
        let is_quoted = self.quote.is_some() || self.line.first == Some('>');
        let is_code =
            self.code.is_some() || self.last == '`' || (self.line.indent >= 4 && self.has_words);
        !(is_in_a_word || is_quoted || is_code || self.in_thought)
    }

    pub(super) fn pass_call(&mut self) {
        (self.has_words, self.last) = (true, '\n');
    }

    pub(super) fn pass(&mut self, c: char) {
        if self.run.0 > 0 && c != self.last {
            self.end_run();
        }
        if matches!(c, '`' | '~') {
            self.run = (self.run.0 + 1, self.run.1 || self.line.first.is_none());
        }
        if self.code.is_none() {
            self.follow_quotes(c);
        }
        self.recent = self.recent << 8 | u64::from(u8::try_from(c).unwrap_or_default());
        if self.code.is_none() && self.recent << 8 == THOUGHT_START << 8 {
            self.in_thought = true;
        }
        self.in_thought &= self.recent != THOUGHT_END;
        match (c, self.line.first) {
            ('\n', first) => self.end_line(first.is_none()),
            (' ', None) => self.line.indent += 1,
            ('\t', None) => self.line.indent += 4,
            _ if c.is_whitespace() => {}
            _ => (self.line.first, self.has_words) = (self.line.first.or(Some(c)), true),
        }
        self.last = c;
    }

    fn end_run(&mut self) {
        let (length, began_line) = std::mem::take(&mut self.run);
        match &self.code {
            None if self.last == '`' || length >= 3 => {
                self.code = Some(Code { mark: self.last, length, spans_lines: false })
            }
            Some(code)
                if code.mark == self.last
                    && length >= code.length
                    && (began_line || !code.spans_lines) =>
            {
                self.code = None
            }
            _ => {}
        }
    }

    /// Inline code ends with its line, and a quotation with its paragraph, closed or not.
    fn end_line(&mut self, was_blank: bool) {
        self.line = Line::default();
        self.code = self
            .code
            .take()
            .filter(|code| code.length >= 3)
            .map(|code| Code { spans_lines: true, ..code });
        self.quote.take_if(|_| was_blank);
    }

    fn follow_quotes(&mut self, c: char) {
        if std::mem::take(&mut self.may_reopen) && c.is_alphabetic() {
            self.quote = Some(Quote { closer: self.last, braces: 0 });
        }
        let Some(quote) = &mut self.quote else {
            let closer = match c {
                // After a letter or a digit these are an apostrophe, or inches.
                '"' | '\'' if !self.last.is_ascii_alphanumeric() => c,
                '“' => '”',
                '‘' => '’',
                '«' => '»',
                '「' => '」',
                '『' => '』',
                _ => return,
            };
            self.quote = Some(Quote { closer, braces: 0 });
            return;
        };
        match c {
            '{' => quote.braces += 1,
            '}' => quote.braces = quote.braces.saturating_sub(1),
            _ if c == quote.closer && quote.braces == 0 => {
                self.may_reopen = matches!(c, '\'' | '’') && self.last.is_alphabetic();
                self.quote = None;
            }
            _ => {}
        }
    }
}
