//! Writes JSON around values that are already JSON, without reading them again.

use serde_json::Value;

use super::{Fields, Json};

/// A JSON object under construction. It holds everything but the closing brace.
#[derive(Clone)]
pub(crate) struct Object(Vec<u8>);

impl Object {
    pub(crate) fn new() -> Self {
        Self::with_capacity(128)
    }

    pub(crate) fn with_capacity(bytes: usize) -> Self {
        let mut text = Vec::with_capacity(bytes);
        text.push(b'{');
        Self(text)
    }

    /// An object that starts with its `type`, as most do on the wire.
    pub(crate) fn typed(kind: &str) -> Self {
        Self::new().set("type", kind)
    }

    pub(crate) fn set(mut self, name: &str, value: impl Encode) -> Self {
        if self.0.len() > 1 {
            self.0.push(b',');
        }
        name.encode(&mut self.0);
        self.0.push(b':');
        value.encode(&mut self.0);
        self
    }

    /// Leaves the field out when there is no value, where [`Object::set`] would write null.
    pub(crate) fn maybe(self, name: &str, value: Option<impl Encode>) -> Self {
        match value {
            Some(value) => self.set(name, value),
            None => self,
        }
    }

    pub(crate) fn extend(self, fields: &Fields) -> Self {
        fields.iter().fold(self, |object, (name, value)| object.set(name, value))
    }
}

impl From<Object> for Json {
    fn from(Object(mut text): Object) -> Self {
        text.push(b'}');
        Self(text.into())
    }
}

/// A value that an [`Object`] can hold.
pub(crate) trait Encode {
    fn encode(&self, out: &mut Vec<u8>);

    fn to_json(&self) -> Json {
        let mut text = Vec::new();
        self.encode(&mut text);
        Json(text.into())
    }
}

macro_rules! encode_with_serde {
    ($($kind:ty),*) => {$(
        impl Encode for $kind {
            fn encode(&self, out: &mut Vec<u8>) {
                // These types always serialise, and a vector always takes what is written.
                let _ = serde_json::to_writer(out, self);
            }
        }
    )*};
}

encode_with_serde!(str, String, bool, usize, u64, Value);

impl Encode for Json {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0);
    }
}

impl Encode for Object {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0);
        out.push(b'}');
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(b'[');
        for (index, item) in self.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            item.encode(out);
        }
        out.push(b']');
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.as_slice().encode(out);
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.encode(out),
            None => out.extend_from_slice(b"null"),
        }
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut Vec<u8>) {
        T::encode(self, out);
    }
}
