//! What a request costs, where the config has prices.

use dunnage_core::reply::Usage;

use super::settings::Cost;

impl Cost {
    /// In dollars. `None` if the model is free or has no prices: OpenClaw writes both as 0.
    pub fn of(&self, usage: Usage) -> Option<f64> {
        let given = |price: Option<f64>| price.filter(|price| *price > 0.0);
        let (input, output) = (given(self.input), given(self.output));
        let parts = [
            (usage.input.saturating_sub(usage.cached + usage.cache_written), input),
            (usage.cached, given(self.cache_read).or(input)),
            (usage.cache_written, given(self.cache_write).or(input)),
            (usage.output, output),
        ];
        let millionths = parts.map(|(tokens, price)| tokens as f64 * price.unwrap_or_default());
        input.or(output).map(|_| millionths.iter().sum::<f64>() / 1e6)
    }
}
