//! Server-sent events, or lines of JSON, cut into frames that keep their bytes.

use bytes::{Bytes, BytesMut};
use memchr::memchr;

use crate::json::{Encode, Object};
use crate::wire::BYTE_ORDER_MARK;

#[derive(Default)]
pub(super) struct Frames {
    buffer: BytesMut,
    /// How far the buffer is known to hold no blank line.
    scanned: usize,
    /// Each line is a frame, and all of it is data.
    are_lines: bool,
}

impl Frames {
    pub(super) fn lines() -> Self {
        Self { are_lines: true, ..Self::default() }
    }

    /// What a frame says, if anything.
    pub(super) fn data(&self, frame: &Bytes) -> Option<Bytes> {
        if !self.are_lines {
            return data(frame);
        }
        let line = frame.strip_prefix(BYTE_ORDER_MARK).unwrap_or(frame).trim_ascii();
        (!line.is_empty()).then(|| frame.slice_ref(line))
    }

    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// The next frame, with the blank line that ends it.
    pub(super) fn next(&mut self) -> Option<Bytes> {
        while let Some(offset) = memchr(b'\n', &self.buffer[self.scanned..]) {
            self.scanned += offset + 1;
            let lines = &self.buffer[..self.scanned];
            if self.are_lines || lines.ends_with(b"\n\n") || lines.ends_with(b"\n\r\n") {
                let length = std::mem::take(&mut self.scanned);
                return Some(self.buffer.split_to(length).freeze());
            }
        }
        self.scanned = self.buffer.len();
        None
    }

    pub(super) fn unread(&self) -> &[u8] {
        &self.buffer
    }

    pub(super) fn take_unread(&mut self) -> Bytes {
        self.scanned = 0;
        std::mem::take(&mut self.buffer).freeze()
    }
}

/// What a frame's `data` lines say, if anything.
fn data(frame: &Bytes) -> Option<Bytes> {
    let mut rest = frame.strip_prefix(BYTE_ORDER_MARK).unwrap_or(frame);
    let lines = std::iter::from_fn(|| {
        let line;
        (line, rest) = rest.split_at(memchr(b'\n', rest)? + 1);
        Some(line)
    });
    let values = lines.filter_map(|line| line.strip_prefix(b"data:")).map(<[u8]>::trim_ascii);
    let mut values = values.filter(|value| !value.is_empty()).peekable();
    let first = values.next()?;
    Some(match values.peek() {
        None => frame.slice_ref(first),
        Some(_) => std::iter::once(first).chain(values).collect::<Vec<_>>().join(&b'\n').into(),
    })
}

pub(crate) fn write(name: Option<&str>, data: &Object, out: &mut Vec<u8>) {
    if let Some(name) = name {
        out.extend_from_slice(b"event: ");
        out.extend_from_slice(name.as_bytes());
        out.push(b'\n');
    }
    out.extend_from_slice(b"data: ");
    let start = out.len();
    data.encode(out);
    // JSON copied from a provider may be indented, and a line break would end the data.
    for byte in &mut out[start..] {
        *byte = if matches!(byte, b'\n' | b'\r') { b' ' } else { *byte };
    }
    out.extend_from_slice(b"\n\n");
}
