//! Decides how wide the next range is, and how many ranges may be in flight.
//!
//! The aim is an answer that nearly fills the endpoint's cap on logs. A narrower range wastes part of a request, and a
//! wider one is refused, which wastes a whole request.

mod bisection;
mod bursts;
mod density;

use crate::rpc::{RangeLogs, RequestLimits};
use crate::stream::segment::count_logs;
use bisection::Bisection;
use bursts::Bursts;
use density::{Density, ENOUGH_LOGS, Sample};
use std::cell::RefCell;

/// The width of the first range, which is the commonest cap on blocks.
const FIRST_WIDTH: f64 = 10_000.0;
/// The share of the cap on logs that a range aims for.
const TARGET_FILL: f64 = 0.9;
/// A range may be this much wider than planned if that takes in all that is left, which saves a request.
const LAST_RANGE_STRETCH: f64 = 1.05;
/// All filters' answers for one range are held in memory together, so they may add up to only this many full answers.
const MOST_FULL_ANSWERS: u64 = 16;
/// Keeps the expected size of a very wide range from overflowing a sum.
const MOST_EXPECTED_LOGS: f64 = 1e6;

/// What has been learned about the logs of one stream. All scans of that stream share it.
#[derive(Default)]
pub struct Planner(RefCell<Observations>);

#[derive(Default)]
struct Observations {
    density: Density,
    bursts: Bursts,
    bisection: Bisection,
    overshoot: Overshoot,
    /// How many answers in a row were about as full as intended.
    full_answers: usize,
    /// How many ranges in a row were refused for too many logs.
    refusals: u32,
    /// How many blocks in a row have had next to no logs.
    quiet_blocks: f64,
    /// The length of the last such quiet range that a burst of logs ended.
    last_quiet_blocks: f64,
}

/// What it cost the last time that a range had too many logs.
#[derive(Clone, Copy, Default)]
enum Overshoot {
    #[default]
    NotSeen,
    /// The refusal suggested a range that fits.
    CostsOneRequest,
    /// The range had to be halved until it fitted.
    CostsABisection,
}

pub(super) struct Plan {
    pub width: u64,
    pub expected_logs: usize,
    /// How many ranges may be in flight, this one included.
    pub max_in_flight: usize,
}

impl Planner {
    /// Plans a range that starts at `from` and has at most `max_width` blocks.
    pub(super) fn plan(&self, from: u64, max_width: u64, limits: &RequestLimits) -> Plan {
        let seen = self.0.borrow();
        let ideal_width = seen.ideal_width(from, max_width, limits.max_logs);
        let width = ideal_width.min(limits.max_blocks).min(max_width);
        // After a burst this overestimates a quiet range. That is wanted: the scan then asks for nothing beyond the
        // range until its answer shows whether the burst has ended.
        let expected_logs = (seen.density.logs_a_block() * width as f64).min(MOST_EXPECTED_LOGS) as usize;
        Plan { width, expected_logs, max_in_flight: seen.max_in_flight(ideal_width, limits) }
    }

    #[inline(never)]
    pub(super) fn note_answer(&self, from: u64, to: u64, found: &RangeLogs, limits: &RequestLimits) {
        let seen = &mut *self.0.borrow_mut();
        let logs = found.largest_answer.max(count_logs(&found.blocks) as u64 / MOST_FULL_ANSWERS);
        let precedes_more_logs = seen.bisection.continues_after(from, to);
        let is_busy = precedes_more_logs || logs as f64 >= ENOUGH_LOGS;
        let sample = Sample {
            from,
            to,
            blocks: &found.blocks,
            logs: logs as f64,
            is_full: found.largest_answer > limits.max_logs * 2 / 3,
            precedes_more_logs,
            start_of_burst: seen.bursts.find_start(from, to, &found.blocks, is_busy),
        };
        seen.density = seen.density.after(&sample);
        seen.bisection.note_answer(from, to, found.largest_answer, limits.max_logs);
        seen.full_answers = if sample.is_full { seen.full_answers + 1 } else { 0 };
        seen.refusals = 0;
        if sample.logs < ENOUGH_LOGS {
            seen.quiet_blocks += (to - from + 1) as f64;
        } else if seen.quiet_blocks > 0.0 {
            seen.last_quiet_blocks = std::mem::take(&mut seen.quiet_blocks);
        }
    }

    /// The range was refused for too many logs, with or without a suggestion of a narrower one.
    pub(super) fn note_refusal(&self, from: u64, to: u64, has_suggestion: bool) {
        let seen = &mut *self.0.borrow_mut();
        seen.full_answers = 0;
        seen.refusals += 1;
        seen.overshoot = if has_suggestion { Overshoot::CostsOneRequest } else { Overshoot::CostsABisection };
        seen.bisection.note_refusal(from, to, has_suggestion);
    }

    /// For when the logs that `other` has planned for become part of this planner's requests.
    pub(super) fn take_density_of(&self, other: &Planner) {
        let seen = &mut *self.0.borrow_mut();
        seen.density = other.0.borrow().density;
        (seen.quiet_blocks, seen.last_quiet_blocks) = (0.0, 0.0);
    }

    /// A new scan may have other filters, for which the ranges that were refused are not too full.
    pub(super) fn begin_scan(&self) {
        self.0.borrow_mut().bisection.forget_refused_ranges();
    }
}

impl Observations {
    /// The best width if the endpoint had no cap on blocks.
    fn ideal_width(&self, from: u64, max_width: u64, max_logs: u64) -> u64 {
        let mut width = if self.density.is_unknown() {
            FIRST_WIDTH
        } else {
            let filling = max_logs as f64 * TARGET_FILL / self.density.logs_a_block();
            filling.min(self.widest_guess())
        };
        width = width.min(self.bisection.ceiling());
        if max_width as f64 <= width * LAST_RANGE_STRETCH {
            width = max_width as f64;
        }
        if let Some(blocks) = self.bisection.blocks_to_search(from, max_logs) {
            // Refusal after refusal, with no empty answer between, means that the logs begin near the start.
            let parts = if self.refusals > 2 && self.quiet_blocks == 0.0 { 4.0 } else { 2.0 };
            width = width.min(blocks as f64 / parts);
        }
        (width as u64).max(1)
    }

    /// A quiet range may end in a burst at any block. So ranges grow only step by step, and the more slowly the more
    /// an overshoot costs. They may always reach somewhat further than the last quiet range did.
    fn widest_guess(&self) -> f64 {
        let (growth, quiet_ranges) = match self.overshoot {
            Overshoot::CostsOneRequest => return f64::INFINITY,
            Overshoot::NotSeen => (64.0, 4.0),
            Overshoot::CostsABisection if self.bursts.has_recurred() => (2.0, 1.5),
            Overshoot::CostsABisection => (4.0, 1.5),
        };
        (self.density.blocks() * growth).max(self.last_quiet_blocks * quiet_ranges)
    }

    fn max_in_flight(&self, ideal_width: u64, limits: &RequestLimits) -> usize {
        let tries_a_wider_cap = limits.is_trial && ideal_width >= limits.max_blocks;
        if self.density.is_unknown() || tries_a_wider_cap {
            return 1;
        }
        // Where the cap on blocks decides the width, a wrong estimate of the density wastes nothing.
        if ideal_width > limits.max_blocks {
            return limits.max_in_flight;
        }
        // Ranges that are in flight when a burst ends come back nearly empty, so each further one must be earned.
        let full_answers_for_each = if self.bursts.has_recurred() { 8 } else { 3 };
        1 + self.full_answers / full_answers_for_each
    }
}
