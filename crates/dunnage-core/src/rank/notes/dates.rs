//! The day that a note was written, and the days that a query names.

use std::ops::{Range, RangeInclusive};

use borsh::{BorshDeserialize, BorshSerialize};
use jiff::ToSpan;
use jiff::civil::Date;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];

pub(super) const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Words for days before today, with the first and the last of those days, counted back.
const DAYS_AGO: &[(&str, i64, i64)] = &[
    ("today", 0, 0),
    ("yesterday", 1, 1),
    ("last night", 1, 1),
    ("this week", 6, 0),
    ("last week", 13, 1),
    ("last month", 61, 1),
    ("今天", 0, 0),
    ("今日", 0, 0),
    ("昨天", 1, 1),
    ("昨日", 1, 1),
    ("上周", 13, 1),
    ("先週", 13, 1),
];

/// What happened is often written down in the week that follows, so those days count for this much.
const WEEK_AFTER: f32 = 0.6;

const MONTH: i32 = 31;
const YEAR: i32 = 12 * MONTH;

/// A day, counted as if every month had 31, so that a date without a year is one as well.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(super) struct Day(i32);

impl Day {
    fn new(year: i32, month: i32, day: i32) -> Self {
        Self(year * YEAR + (month - 1) * MONTH + day - 1)
    }

    /// The first date in `text` that has a year and a month.
    pub(super) fn written_in(text: &str) -> Option<Self> {
        if !text.contains("20") && !text.contains("19") {
            return None;
        }
        let dated =
            |period: &Period| !period.yearly && period.days.end().0 - period.days.start().0 < MONTH;
        Period::named_in(text, None).into_iter().find(dated).map(|period| *period.days.start())
    }
}

impl From<Date> for Day {
    fn from(date: Date) -> Self {
        Self::new(date.year().into(), date.month().into(), date.day().into())
    }
}

/// A day, a month or a year that a text names.
#[derive(Debug)]
pub(super) struct Period {
    days: RangeInclusive<Day>,
    /// No year was named, so any will do.
    yearly: bool,
    /// Where the text names it.
    pub range: Range<usize>,
}

impl Period {
    pub(super) fn named_in(text: &str, today: Option<Date>) -> Vec<Self> {
        let lower = text.to_ascii_lowercase();
        let tokens = tokens(&lower);
        let parts: Vec<Part> = tokens.iter().map(|token| Part::of(&lower[token.clone()])).collect();
        let mut periods = Vec::new();
        let mut at = 0;
        while at < parts.len() {
            let Some((used, year, month, day)) = read_date(&parts[at..]) else {
                at += 1;
                continue;
            };
            let on = |usual_month, usual_day| {
                Day::new(year.unwrap_or(0), month.unwrap_or(usual_month), day.unwrap_or(usual_day))
            };
            let range = tokens[at].start..tokens[at + used - 1].end;
            periods.push(Self { days: on(1, 1)..=on(12, MONTH), yearly: year.is_none(), range });
            at += used;
        }
        periods.extend(DAYS_AGO.iter().filter_map(|&(words, first, last)| {
            let ago = |days: i64| today?.checked_sub(days.days()).ok().map(Day::from);
            let days = ago(first)?..=ago(last)?;
            lower.find(words).map(|start| Self {
                days,
                yearly: false,
                range: start..start + words.len(),
            })
        }));
        periods
    }

    /// 1 for a day of the period, less for one soon after it, and otherwise 0.
    pub(super) fn nearness(&self, day: Day) -> f32 {
        let day = if self.yearly { Day(day.0 % YEAR) } else { day };
        match day.0 - self.days.end().0 {
            _ if self.days.contains(&day) => 1.0,
            1..=7 => WEEK_AFTER,
            _ => 0.0,
        }
    }
}

/// Runs of digits, runs of ASCII letters, and each other letter.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let mut tokens: Vec<Range<usize>> = Vec::new();
    let mut previous = ' ';
    for (at, c) in text.char_indices() {
        let goes_on = (previous.is_ascii_digit() && c.is_ascii_digit())
            || (previous.is_ascii_alphabetic() && c.is_ascii_alphabetic());
        match tokens.last_mut() {
            Some(last) if goes_on => last.end += 1,
            _ if c.is_alphanumeric() => tokens.push(at..at + c.len_utf8()),
            _ => {}
        }
        previous = c;
    }
    tokens.retain(|token| !matches!(&text[token.clone()], "st" | "nd" | "rd" | "th" | "of" | "年"));
    tokens
}

#[derive(Clone, Copy)]
enum Part {
    Year(i32),
    Number(i32),
    Month(i32),
    /// 月, which follows the number of a month.
    MonthSign,
    /// A word that tells "in May" from "I may".
    Preposition,
    Other,
}

impl Part {
    fn of(token: &str) -> Self {
        let is_month = |name: &&str| {
            *name == token || (matches!(token.len(), 3 | 4) && name.starts_with(token))
        };
        match (token.parse(), token) {
            (Ok(year @ 1900..2100), _) => Self::Year(year),
            (Ok(number @ 1..=MONTH), _) => Self::Number(number),
            (_, "月") => Self::MonthSign,
            (_, "in" | "during" | "last" | "early" | "mid" | "late") => Self::Preposition,
            _ => MONTHS
                .iter()
                .position(is_month)
                .map_or(Self::Other, |month| Self::Month(month as i32 + 1)),
        }
    }
}

/// How many parts the date took, then its year, month and day.
type Reading = (usize, Option<i32>, Option<i32>, Option<i32>);

fn read_date(parts: &[Part]) -> Option<Reading> {
    use Part::{Month, MonthSign, Number, Preposition, Year};
    Some(match *parts {
        [Year(y), Number(m @ ..=12), MonthSign, Number(d), ..] => (4, Some(y), Some(m), Some(d)),
        [Year(y), Number(m @ ..=12), Number(d), ..]
        | [Number(d), Month(m), Year(y), ..]
        | [Month(m), Number(d), Year(y), ..] => (3, Some(y), Some(m), Some(d)),
        [Year(y), Number(m @ ..=12), ..] | [Month(m), Year(y), ..] => (2, Some(y), Some(m), None),
        [Number(m @ ..=12), MonthSign, Number(d), ..] => (3, None, Some(m), Some(d)),
        [Number(d), Month(m), ..] | [Month(m), Number(d), ..] => (2, None, Some(m), Some(d)),
        [Preposition, Month(_), Year(_) | Number(_), ..] => return None,
        [Preposition, Month(m), ..] | [Number(m @ ..=12), MonthSign, ..] => {
            (2, None, Some(m), None)
        }
        [Year(y), ..] => (1, Some(y), None, None),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nearness(text: &str) -> Option<f32> {
        let periods = Period::named_in(text, Some(jiff::civil::date(2026, 7, 6)));
        periods.first().map(|period| period.nearness(Day::new(2026, 7, 5)))
    }

    #[test]
    fn a_date_is_read_however_it_is_written() {
        let texts = [
            "2026-07-05",
            "5 July, 2026",
            "Jul 5th",
            "the 5th of july",
            "July 2026",
            "in July",
            "2026年7月5日",
            "7月",
            "in 2026",
            "Yesterday",
        ];
        for text in texts {
            assert_eq!(nearness(text), Some(1.0), "{text}");
        }
    }

    #[test]
    fn other_days_and_other_words_do_not_count() {
        assert_eq!(nearness("1 July"), Some(WEEK_AFTER));
        assert_eq!(nearness("5 July 2025"), Some(0.0));
        assert_eq!(nearness("I may march to port 8080"), None);
    }
}
