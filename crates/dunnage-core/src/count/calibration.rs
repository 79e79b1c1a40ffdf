use std::fmt;

use serde::{Deserialize, Serialize};

/// How many tokens a provider counts for a hundred that Dunnage counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "usize")]
pub struct Calibration(usize);

impl Calibration {
    /// It moves in steps, so that it seldom moves.
    const STEP: usize = 5;
    /// An estimate is o200k and a margin. This keeps a little of the margin.
    const LEAST: usize = 85;
    const MOST: usize = 400;

    /// What it takes for `counted` to come to at least `reported`.
    pub fn between(counted: usize, reported: usize) -> Self {
        reported.saturating_mul(100).div_ceil(counted.max(1)).into()
    }

    pub fn step_up(self) -> Self {
        (self.0 + Self::STEP).into()
    }

    /// Counting too few gets a request refused, so it rises at once and falls a step at a time.
    pub fn towards(self, seen: Self) -> Self {
        seen.max((self.0 - Self::STEP).into())
    }

    /// What the provider will make of `counted` tokens.
    pub fn theirs(self, counted: usize) -> usize {
        (counted * self.0).div_ceil(100)
    }

    /// How many may be counted, for the provider to find at most `theirs`.
    pub fn ours(self, theirs: usize) -> usize {
        theirs * 100 / self.0
    }
}

impl Default for Calibration {
    fn default() -> Self {
        Self(100)
    }
}

impl From<usize> for Calibration {
    fn from(percent: usize) -> Self {
        Self(percent.clamp(Self::LEAST, Self::MOST).next_multiple_of(Self::STEP))
    }
}

impl fmt::Display for Calibration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}
