//! JSON that is carried without being understood.

mod cutter;
mod object;

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
pub(crate) use cutter::Cutter;
use indexmap::IndexMap;
pub(crate) use object::{Encode, Object};
use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// The fields of a JSON object, in their order, each as it was written.
pub type Fields = IndexMap<String, Json>;

/// The text of one valid JSON value. Cloning shares it, and so does [`Json::within`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json(Bytes);

impl Json {
    /// Shares the part of `body` that `value` was borrowed from.
    pub fn within(body: &Bytes, value: &RawValue) -> Self {
        Self(body.slice_ref(value.get().as_bytes()))
    }

    /// `text` has been parsed as a whole, and so is known to be one value.
    pub(crate) fn already_read(text: &Bytes) -> Self {
        Self(text.slice_ref(text.trim_ascii()))
    }

    pub fn as_bytes(&self) -> &Bytes {
        &self.0
    }

    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.0)
    }

    pub fn is_null(&self) -> bool {
        self.0 == "null"
    }

    pub fn is_string(&self) -> bool {
        self.0.starts_with(b"\"")
    }

    pub fn is_object(&self) -> bool {
        self.0.starts_with(b"{")
    }

    /// The string, if this is one.
    pub fn text(&self) -> Option<String> {
        self.parse::<Text>().ok().map(|text| text.0)
    }

    /// The fields, if this is an object. They share its bytes.
    pub fn fields(&self) -> Option<Fields> {
        let mut fields = Fields::new();
        Cutter::new(&self.0)
            .fields(|name, rest| rest.value().map(|value| drop(fields.insert(name, value))))?;
        Some(fields)
    }

    /// The first field of that name. Nothing after it is read.
    pub(crate) fn field(&self, wanted: &str) -> Option<Self> {
        let mut found = None;
        Cutter::new(&self.0).fields(|name, rest| {
            let value = rest.value()?;
            found = (name == wanted).then_some(value);
            found.is_none().then_some(())
        });
        found
    }

    /// The items, if this is an array. They share its bytes.
    pub fn items(&self) -> Option<Vec<Self>> {
        Cutter::new(&self.0).items()
    }
}

/// Whether `text` has arrays and objects more than `limit` deep. It leaps over strings, which are
/// nearly all of a request.
pub(crate) fn nests_deeper_than(limit: usize, mut text: &[u8]) -> bool {
    if memchr::memchr2_iter(b'[', b'{', text).nth(limit).is_none() {
        return false;
    }
    let mut depth = 0_usize;
    while let Some((byte, rest)) = text.split_first() {
        text = rest;
        match byte {
            b'[' | b'{' if depth == limit => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => {
                let escapes = |at: usize| rest[..at].iter().rev().take_while(|b| **b == b'\\');
                let end = memchr::memchr_iter(b'"', rest).find(|at| escapes(*at).count() % 2 == 0);
                text = end.map_or(&[], |end| &rest[end + 1..]);
            }
            _ => {}
        }
    }
    false
}

/// Reads an object by taking out the fields that are understood, which leaves the unknown ones.
pub(crate) trait Take {
    /// A field that is null counts as absent.
    fn take(&mut self, name: &str) -> Option<Json>;

    fn take_text(&mut self, name: &str) -> Option<String> {
        self.take(name)?.text()
    }
}

impl Take for Fields {
    fn take(&mut self, name: &str) -> Option<Json> {
        self.shift_remove(name).filter(|value| !value.is_null())
    }
}

/// A JSON string that may hold half of a surrogate pair, as JavaScript leaves one when it cuts an
/// emoji in two. The half becomes replacement characters.
#[derive(Default)]
pub(crate) struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Self::default())
    }
}

impl Visitor<'_> for Text {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        // The lossy reader is several times slower, also where nothing is lost.
        let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from);
        Ok(Self(text.into_owned()))
    }
}

impl From<&Value> for Json {
    fn from(value: &Value) -> Self {
        Self(value.to_string().into())
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self::from(&value)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_slice::<&RawValue>(&self.0)
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text: Box<str> = Box::<RawValue>::deserialize(deserializer)?.into();
        Ok(Self(text.into_string().into()))
    }
}
