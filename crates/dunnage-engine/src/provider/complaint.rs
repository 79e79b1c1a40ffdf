//! What a provider's error means, by the table in `complaints.txt`.

use std::sync::LazyLock;

use dunnage_core::reply::Failure;
use dunnage_core::wire::Quirk;
use regex::Regex;

/// The statuses that a complaint about the request comes with. Chat templates fail as a 500.
const STATUSES: [u16; 6] = [400, 404, 413, 422, 500, 502];

/// Its numbers are in the error's other fields.
const LLAMA_OVERFLOW: &str = "exceed_context_size_error";

/// No complaint takes longer to come to its point.
const MOST_BYTES: usize = 4_096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Complaint {
    Overflow(Overflow),
    RateLimit,
    NoTools,
    Shape(Quirk),
}

/// A request was too long.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overflow {
    pub window: Option<usize>,
    /// The prompt's tokens, as the provider counted them.
    pub prompt: Option<usize>,
    /// It may have been too many bytes, or a proxy's whim, which says nothing of the model.
    pub is_vague: bool,
}

impl Complaint {
    /// `body` is the whole error, if that is at hand.
    pub fn of(failure: &Failure, body: &str) -> Option<Self> {
        let Failure { status, code, message } = failure;
        if *status == 429 {
            return Some(Self::RateLimit);
        } else if !STATUSES.contains(status) {
            return None;
        }
        let code = code.as_deref().unwrap_or_default();
        let text = format!("{code} {message} {}", if code == LLAMA_OVERFLOW { body } else { "" });
        let text = text[..text.floor_char_boundary(MOST_BYTES)].trim().to_lowercase();
        let is_vague = *status == 413 || *status == 400 && text.is_empty();
        let Some((meaning, found)) =
            table().iter().find_map(|(meaning, pattern)| Some((meaning, pattern.captures(&text)?)))
        else {
            return is_vague
                .then_some(Self::Overflow(Overflow { is_vague, ..Overflow::default() }));
        };
        let number = |name| {
            let number = found.name(name)?.as_str().replace(',', "").parse::<u32>().ok();
            number.filter(|number| *number > 0).map(|number| number as usize)
        };
        let (window, prompt) = (number("window"), number("prompt"));
        Some(match meaning {
            Self::Overflow(_) => {
                Self::Overflow(Overflow { window, prompt, is_vague: is_vague && window.is_none() })
            }
            other => *other,
        })
    }

    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "rateLimit" => Self::RateLimit,
            "overflow" => Self::Overflow(Overflow::default()),
            "noTools" => Self::NoTools,
            quirk => Self::Shape(serde_json::from_value(quirk.into()).ok()?),
        })
    }
}

fn table() -> &'static [(Complaint, Regex)] {
    static TABLE: LazyLock<Vec<(Complaint, Regex)>> =
        LazyLock::new(|| rows().filter_map(parse).collect());
    &TABLE
}

fn rows() -> impl Iterator<Item = &'static str> {
    include_str!("complaints.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn parse(row: &str) -> Option<(Complaint, Regex)> {
    let mut columns = row.splitn(3, " | ").map(str::trim);
    let (meaning, pattern) = (Complaint::named(columns.next()?)?, columns.nth(1)?);
    let pattern = ["window", "prompt"].iter().fold(pattern.to_owned(), |pattern, name| {
        pattern.replace(&format!("{{{name}}}"), &format!("(?<{name}>[0-9]+(?:,[0-9]{{3}})*)"))
    });
    Some((meaning, Regex::new(&pattern).ok()?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_row_of_the_table_is_read() {
        assert_eq!(super::rows().find(|row| super::parse(row).is_none()), None);
    }
}
