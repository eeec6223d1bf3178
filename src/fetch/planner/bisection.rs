//! Finds the logs in a range that was refused for having too many, by an endpoint that did not say which part fits.
//!
//! Such a range is halved until its logs turn up. If they never do, the endpoint really minds the width of a range and
//! only words its refusal as one about logs. Ranges are then kept under a ceiling instead.

use super::density::ENOUGH_LOGS;
use crate::rpc::FEWEST_OVER_CAP;

/// The ceiling grows by this factor with each answer, so that one that was set too low does not last.
const CEILING_GROWTH: f64 = 1.2;

#[derive(Default)]
pub struct Bisection {
    refused: Vec<RefusedRange>,
    /// The widest range to ask for, once a refused range has turned out nearly empty.
    ceiling: Option<f64>,
}

struct RefusedRange {
    from: u64,
    to: u64,
    /// How many logs have been found in it since it was refused.
    logs_found: u64,
}

impl RefusedRange {
    fn contains(&self, block: u64) -> bool {
        (self.from..=self.to).contains(&block)
    }
}

impl Bisection {
    pub fn ceiling(&self) -> f64 {
        self.ceiling.unwrap_or(f64::INFINITY)
    }

    /// How many blocks from `from` on lie in a refused range whose logs have mostly not been found yet. Asking for
    /// all of them would be refused again. `max_logs` is the most that one answer holds.
    pub fn blocks_to_search(&self, from: u64, max_logs: u64) -> Option<u64> {
        let unexplained = self.refused.iter().filter(|range| range.contains(from) && range.logs_found < max_logs / 3);
        unexplained.map(|range| range.to - from + 1).min()
    }

    /// Whether `from..=to` lies in a refused range and stops short of its end.
    pub fn continues_after(&self, from: u64, to: u64) -> bool {
        self.refused.iter().any(|range| range.contains(from) && to < range.to)
    }

    /// A refusal that suggests a narrower range needs no search.
    pub fn note_refusal(&mut self, from: u64, to: u64, has_suggestion: bool) {
        if let Some(ceiling) = &mut self.ceiling {
            *ceiling = (to - from + 1) as f64 / 2.0;
        } else if !has_suggestion {
            self.refused.push(RefusedRange { from, to, logs_found: 0 });
        }
    }

    pub fn note_answer(&mut self, from: u64, to: u64, logs: u64, max_logs: u64) {
        let is_sparse = (logs as f64) < ENOUGH_LOGS;
        self.ceiling = self.ceiling.filter(|_| is_sparse).map(|ceiling| ceiling * CEILING_GROWTH);
        self.refused.retain_mut(|range| {
            if !range.contains(from) {
                return true;
            }
            range.logs_found += logs;
            let is_searched = to >= range.to;
            if is_searched && range.logs_found < FEWEST_OVER_CAP {
                self.ceiling = Some((range.to - range.from) as f64 / 2.0 + 1.0);
            }
            !is_searched && range.logs_found < max_logs
        });
        if self.ceiling.is_some() {
            self.refused.clear();
        }
    }

    pub fn forget_refused_ranges(&mut self) {
        self.refused.clear();
    }
}
