//! Embeddings at one byte a dimension, and how they are compared.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};

/// Sentences on nothing in particular. Models differ widely in how alike they find unrelated texts,
/// so likeness is measured up from a query's likeness to these.
pub(super) const UNRELATED: [&str; 4] = [
    "The committee adjourned after a brief vote.",
    "Granite weathers slowly in dry climates.",
    "Press the lever to release the tray.",
    "A violin has four strings.",
];

/// A direction. The default has none, and is like nothing.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub(crate) struct Vector {
    /// Signed bytes, held as unsigned ones because those are stored and loaded as a block.
    values: Arc<[u8]>,
    /// Brings `values` to a length of one.
    scale: f32,
}

impl Vector {
    pub(super) fn new(values: &[f32]) -> Self {
        let largest = values.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
        let step = largest / f32::from(i8::MAX);
        let values: Arc<[u8]> =
            values.iter().map(|value| ((value / step).round() as i8).cast_unsigned()).collect();
        let length = (dot(&values, &values) as f32).sqrt();
        Self { values, scale: if length > 0.0 { length.recip() } else { 0.0 } }
    }

    fn cosine(&self, other: &Self) -> Option<f32> {
        let comparable = self.values.len() == other.values.len();
        comparable.then(|| dot(&self.values, &other.values) as f32 * self.scale * other.scale)
    }
}

fn dot(a: &[u8], b: &[u8]) -> i32 {
    let products =
        a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
    products.fold(0, i32::wrapping_add)
}

/// A query, ready to be compared with many vectors.
pub(crate) struct Aim {
    query: Vector,
    floor: f32,
}

impl Aim {
    pub(super) fn new(query: Vector, unrelated: &[Vector]) -> Self {
        let sum: f32 = unrelated.iter().filter_map(|other| query.cosine(other)).sum();
        Self { query, floor: sum / unrelated.len() as f32 }
    }

    /// 0 for unrelated, and 1 for the same.
    pub(crate) fn likeness(&self, other: &Vector) -> f32 {
        let above_floor = |cosine| (cosine - self.floor) / (1.0 - self.floor).max(0.01);
        self.query.cosine(other).map_or(0.0, above_floor).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_that_finds_everything_alike_still_gives_zero_for_unrelated_text() {
        let unrelated = Vector::new(&[3.0, 0.0, 1.0]);
        let aim = Aim::new(Vector::new(&[3.0, 1.0, 0.0]), std::slice::from_ref(&unrelated));
        assert_eq!(aim.likeness(&unrelated), 0.0);
        assert!(aim.likeness(&Vector::new(&[6.0, 2.0, 0.0])) > 0.99);
    }

    #[test]
    fn an_empty_or_foreign_vector_is_like_nothing() {
        let aim = Aim::new(Vector::new(&[1.0, 0.0]), &[Vector::new(&[0.0, 1.0])]);
        for other in [Vector::default(), Vector::new(&[0.0, 0.0]), Vector::new(&[1.0, 0.0, 0.0])] {
            assert_eq!(aim.likeness(&other), 0.0);
        }
    }
}
