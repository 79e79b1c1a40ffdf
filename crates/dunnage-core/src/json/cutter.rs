//! Cuts an object or an array into its values, and reads each of them only once. Serde's
//! `RawValue` would read it twice, and that is most of what a long history costs.

use bytes::Bytes;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::Json;

/// A place in some JSON. Each method gives `None` if what follows is not what it reads.
pub(crate) struct Cutter<'a> {
    whole: &'a Bytes,
    rest: &'a [u8],
}

impl<'a> Cutter<'a> {
    /// `whole` must be UTF-8.
    pub(crate) fn new(whole: &'a Bytes) -> Self {
        Self { whole, rest: whole }
    }

    /// The next byte that is not white space.
    pub(crate) fn peek(&mut self) -> Option<u8> {
        while let [b' ' | b'\n' | b'\r' | b'\t', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest.first().copied()
    }

    pub(crate) fn value(&mut self) -> Option<Json> {
        self.read().map(|(IgnoredAny, text)| Json(self.whole.slice_ref(text)))
    }

    pub(crate) fn items(&mut self) -> Option<Vec<Json>> {
        let mut items = Vec::new();
        self.between(b'[', b']', |cutter| cutter.value().map(|item| items.push(item)))?;
        Some(items)
    }

    /// `field` gets each name, and must read the value that follows it.
    pub(crate) fn fields(
        &mut self,
        mut field: impl FnMut(String, &mut Self) -> Option<()>,
    ) -> Option<()> {
        self.between(b'{', b'}', |cutter| {
            let (name, _) = cutter.read()?;
            cutter.skip(b':')?;
            field(name, cutter)
        })
    }

    fn between(
        &mut self,
        open: u8,
        close: u8,
        mut member: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.skip(open)?;
        if self.peek()? != close {
            member(self)?;
            while self.skip(b',').is_some() {
                member(self)?;
            }
        }
        self.skip(close)
    }

    fn skip(&mut self, mark: u8) -> Option<()> {
        (self.peek()? == mark).then(|| self.rest = &self.rest[1..])
    }

    fn read<T: DeserializeOwned>(&mut self) -> Option<(T, &'a [u8])> {
        self.peek()?;
        let mut values = serde_json::Deserializer::from_slice(self.rest).into_iter();
        let value = values.next()?.ok()?;
        Some((value, self.rest.split_off(..values.byte_offset())?))
    }
}

#[cfg(test)]
mod tests {
    use indexmap::IndexMap;
    use serde_json::value::RawValue;

    use super::*;

    #[test]
    fn it_takes_and_refuses_what_serde_does_whatever_byte_is_lost_or_changed() {
        let sound = r#" { "a" : [ 1 , "]\"" , {"b":[]} ] ,"\u0063":-1.5e3,"d":{},"e":null } "#;
        for place in 0..sound.len() {
            for put in ["", ",", ":", "\"", "[", "]", "{", "}", "\\", "\n", "\x0c", "0"] {
                let text = format!("{}{put}{}", &sound[..place], &sound[place + 1..]);
                let theirs = serde_json::from_str::<IndexMap<String, &RawValue>>(&text).ok();
                let theirs = theirs.map(|fields| {
                    fields.into_iter().map(|(name, raw)| (name, raw.to_string())).collect()
                });
                let (bytes, mut ours) = (Bytes::from(text.clone()), Vec::new());
                let mut cutter = Cutter::new(&bytes);
                let read = cutter
                    .fields(|name, rest| rest.value().map(|it| ours.push((name, it.to_string()))));
                let ours = read.filter(|()| cutter.peek().is_none()).map(|()| ours);
                assert_eq!(ours, theirs, "{text}");
            }
        }
    }
}
