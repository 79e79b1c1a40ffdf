//! Estimates for what is not text. Providers charge an image by its size in pixels, never by its base64.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::Counter;
use crate::json::Json;
use crate::request::Image;

/// Providers scale an image down until it costs about this much.
pub(super) const LARGEST_IMAGE: usize = 1_600;
/// OpenAI charges a base price and each 512-pixel tile; Anthropic, each 750 pixels.
const BASE_PRICE: usize = 85;
const TILE_PRICE: usize = 170;
const TILE_SIDE: usize = 512;
const PIXELS_A_TOKEN: usize = 750;

/// Enough base64 to hold an image's header behind its metadata.
const HEADER_LENGTH: usize = 128 * 1024;
/// A string this long without a space is data, not words.
const DATA_LENGTH: usize = 1_000;

pub(super) fn image_tokens(image: &Image) -> usize {
    if image.detail.as_deref() == Some("low") {
        return BASE_PRICE;
    }
    let size = image.url.split_once(";base64,").and_then(|(_, data)| {
        let header =
            BASE64_STANDARD.decode(&data.as_bytes()[..data.len().min(HEADER_LENGTH)]).ok()?;
        imagesize::blob_size(&header).ok()
    });
    size.map_or(LARGEST_IMAGE, |size| {
        let tiles = size.width.div_ceil(TILE_SIDE).saturating_mul(size.height.div_ceil(TILE_SIDE));
        let by_tiles = tiles.saturating_mul(TILE_PRICE).saturating_add(BASE_PRICE);
        by_tiles.max(size.width.saturating_mul(size.height) / PIXELS_A_TOKEN).min(LARGEST_IMAGE)
    })
}

/// The words in a part that only its provider understands, with each attachment as a large image.
pub(super) fn foreign_tokens(json: &Json, counter: &Counter) -> usize {
    fn walk(value: &Value, counter: &Counter) -> usize {
        match value {
            Value::String(data)
                if data.len() > DATA_LENGTH && data.is_ascii() && !data.contains(' ') =>
            {
                LARGEST_IMAGE
            }
            Value::String(words) => counter.text(words),
            Value::Array(items) => items.iter().map(|item| walk(item, counter)).sum(),
            Value::Object(fields) => fields.values().map(|field| 1 + walk(field, counter)).sum(),
            _ => 1,
        }
    }
    walk(&json.parse().unwrap_or_default(), counter)
}
