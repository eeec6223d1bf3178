//! The options of `connect` for which the newest call wins.

use crate::error::{Code, Result};
use crate::generation::{Policy, Promotion};
use crate::value::{Integer, Options};
use serde_json::Value;

/// Milliseconds.
const LEAST_POLL_INTERVAL: f64 = 10.0;

pub struct Settings {
    pub poll_interval: Option<f64>,
    pub finality: Option<u64>,
    pub policy: Policy,
    pub seeds: Vec<String>,
}

impl Settings {
    pub fn parse(settings: &Value) -> Result<Self> {
        const KEYS: [&str; 11] = [
            "name",
            "processor",
            "params",
            "rpc",
            "pollInterval",
            "finality",
            "promotion",
            "caps",
            "reclaim",
            "seed",
            "chainId",
        ];
        let options = Options::of(Some(settings), Code::InvalidOptions).only("`connect`", &KEYS)?;
        let caps =
            Options::of(options.get("caps"), Code::InvalidOptions).only("`caps`", &["generations", "streams"])?;
        let cap = |key| {
            caps.read(key, "one or more", |value| {
                Integer::count_of(value).filter(|cap| *cap > 0).map(|cap| cap.min(1_000) as usize)
            })
        };
        let promotion = options.choice("promotion", &["on-catch-up", "immediate", "manual"])?;
        let default = Policy::default();
        let poll_interval =
            options.read("pollInterval", "a number of milliseconds", |value| value.as_f64().filter(|ms| *ms >= 0.0))?;
        let urls = |urls: &Value| urls.as_array()?.iter().map(|url| url.as_str().map(String::from)).collect();
        Ok(Self {
            seeds: options.read("seed", "a list of URLs", urls)?.unwrap_or_default(),
            poll_interval: poll_interval.map(|ms| ms.clamp(LEAST_POLL_INTERVAL, f64::from(i32::MAX))),
            finality: options.count("finality")?,
            policy: Policy {
                promotion: [Promotion::OnCatchUp, Promotion::Immediate, Promotion::Manual][promotion.unwrap_or(0)],
                most_generations: cap("generations")?.unwrap_or(default.most_generations),
                most_streams: cap("streams")?.unwrap_or(default.most_streams),
                reclaims: options.choice("reclaim", &["when-full", "manual"])? != Some(1),
            },
        })
    }
}
