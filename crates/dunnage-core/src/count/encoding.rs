//! OpenAI's two vocabularies. Each is loaded when it is first asked.

use std::sync::LazyLock;

use tiktoken::{CoreBpe, encoding};

/// Merging an unbroken run takes some 25 times its size in memory, so no more is counted at once.
const LONGEST_STRETCH: usize = 128 << 10;

pub(crate) struct Encoding(LazyLock<CoreBpe>);

pub(crate) static O200K: Encoding = Encoding(LazyLock::new(encoding::o200k_base));
pub(crate) static CL100K: Encoding = Encoding(LazyLock::new(encoding::cl100k_base));

impl Encoding {
    pub(crate) fn count(&self, mut text: &str) -> usize {
        let mut tokens = 0;
        while text.len() > LONGEST_STRETCH {
            let stretch = &text[..text.floor_char_boundary(LONGEST_STRETCH)];
            let end = last_seam(stretch).unwrap_or(stretch.len());
            tokens += self.0.count(&text[..end]);
            text = &text[end..];
        }
        tokens + self.0.count(text)
    }

    /// The place of `text` in the vocabulary, if it is one token.
    pub(crate) fn rank(&self, text: &str) -> Option<u32> {
        let [rank] = self.0.encode(text)[..] else { return None };
        Some(rank)
    }
}

/// The last place that no token can span: between a word and white space, or a line break and a word.
fn last_seam(text: &str) -> Option<usize> {
    let mut pairs = text.char_indices().rev().zip(text.chars().rev().skip(1));
    let is_seam = |before: char, after: char| {
        (before.is_ascii_alphanumeric() && after.is_whitespace())
            || (before == '\n' && after.is_alphanumeric())
    };
    pairs.find(|((_, after), before)| is_seam(*before, *after)).map(|((at, _), _)| at)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn it_counts_as_another_implementation_does_and_a_seam_changes_nothing(
            text in "([ \t\r\n]{1,3}|[a-zA-Z]{1,6}|'[sStT]|[0-9]{1,4}|[./(\"，。-]{1,3}|[中文かなé\u{301}Ⅷ😀\u{a0}]|\\PC){0,40}",
        ) {
            for (ours, theirs) in [(&O200K, bpe_openai::o200k_base()), (&CL100K, bpe_openai::cl100k_base())] {
                let (head, tail) = text.split_at(last_seam(&text).unwrap_or(0));
                prop_assert_eq!(ours.count(&text), theirs.count(text.as_str()));
                prop_assert_eq!(ours.count(head) + ours.count(tail), ours.count(&text));
            }
        }
    }

    #[test]
    fn a_text_of_several_stretches_is_counted_exactly() {
        for line in ["The tide tables, for 2027:  high at 6.\n", "潮汐表每天更新，请勿删除。\n"]
        {
            let text = line.repeat(3 * LONGEST_STRETCH / line.len());
            assert_eq!(O200K.count(&text), O200K.0.count(&text));
        }
    }
}
