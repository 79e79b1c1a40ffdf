//! Times `dunnage-core` for the benchmarks. Each line of standard input is a request of one
//! conversation, which is fitted to 8K. Each line of output has the milliseconds of its steps.

use std::io::{BufRead, Write};
use std::time::Instant;

use dunnage_core::fit::{Fitting, Wishes};
use dunnage_core::{Counter, Dialect, Draft, Policy};
use serde_json::json;

fn timed<T>(step: impl FnOnce() -> T) -> (T, f64) {
    let began = Instant::now();
    (step(), began.elapsed().as_secs_f64() * 1000.0)
}

fn main() -> anyhow::Result<()> {
    let policy = Policy::new("m", Dialect::Chat).with_window(8192);
    let (counter, mut epoch) = (Counter::o200k(), None);
    for line in std::io::stdin().lock().lines() {
        let line = line?;
        // A line that is only a string asks for one pass of the tokenizer, by a counter that has not seen it.
        if let Ok(text) = serde_json::from_str::<String>(&line) {
            let forgetful = Counter::o200k();
            let (_, pass) = timed(|| forgetful.text(&text));
            writeln!(std::io::stdout(), "{}", json!({"pass": pass}))?;
            continue;
        }
        let (request, decode) = timed(|| Dialect::Chat.decode_request(line.into()));
        let request = request?;
        let (draft, drafting) = timed(|| Draft::new(request, &policy));
        let (fitted, fitting) = timed(|| {
            Fitting::new(&draft, &policy, &counter).fit(epoch.as_ref(), &Wishes::default())
        });
        let fitted = fitted?;
        let (body, encode) = timed(|| Dialect::Chat.encode_request(&fitted.request));
        body?;
        epoch = Some(fitted.epoch);
        let fit = drafting + fitting;
        writeln!(std::io::stdout(), "{}", json!({"fit": fit, "all": decode + fit + encode}))?;
    }
    Ok(())
}
