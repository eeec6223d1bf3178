//! What one endpoint allows of `eth_getLogs`, learned from what it serves and refuses.

use super::cuts::Cuts;
use super::refusal::{Cause, Refusal};

/// The commonest cap on results. It also keeps an answer at a few megabytes where there is none.
const USUAL_MAX_RESULTS: u64 = 10_000;
/// No node finds fewer logs than this too many.
pub const FEWEST_OVER_CAP: u64 = 10;
const USUAL_MAX_ADDRESSES: u64 = 1000;
const GUESS_MS: f64 = 60_000.0;

/// What the planner may ask for next.
#[derive(Clone, Copy, Debug)]
pub struct RequestLimits {
    pub max_blocks: u64,
    /// `max_blocks` may well be refused, so one request should find out.
    pub is_trial: bool,
    /// The most that one answer should hold.
    pub max_logs: u64,
    pub max_addresses: u64,
    /// How many calls can be in flight.
    pub max_in_flight: usize,
}

#[derive(Default)]
pub struct Limits {
    pub width: Width,
    /// As stated, or as shown by an answer that was cut short.
    pub max_results: Option<u64>,
    pub max_addresses: Option<u64>,
    pub cuts: Cuts,
    /// Inferred from a refusal in unknown words, and when that lapses.
    pub guessed_addresses: (u64, f64),
    guessed_results: Option<u64>,
    most_results: u64,
    /// In the last answer, unless there has been a refusal since.
    last_results: u64,
}

impl Limits {
    pub fn request_limits(&self, now: f64, calls: usize) -> RequestLimits {
        let (blocks, is_trial) = self.width.next();
        let results = self.max_results.or(self.guessed_results).unwrap_or(USUAL_MAX_RESULTS).min(2 * USUAL_MAX_RESULTS);
        RequestLimits {
            max_blocks: blocks,
            is_trial,
            max_logs: results,
            max_addresses: self.addresses(now),
            max_in_flight: calls,
        }
    }

    pub fn addresses(&self, now: f64) -> u64 {
        let (guess, until) = self.guessed_addresses;
        if now < until { guess } else { self.max_addresses.unwrap_or(USUAL_MAX_ADDRESSES) }
    }

    pub fn guess_addresses(&mut self, guess: u64, now: f64) {
        self.guessed_addresses = (guess.min(self.addresses(now)), now + GUESS_MS);
    }

    pub fn served(&mut self, width: u64, results: u64) {
        self.width.served(width);
        (self.most_results, self.last_results) = (self.most_results.max(results), results);
        self.max_results = self.max_results.filter(|max| results <= *max);
        if let Some(guess) = self.guessed_results.as_mut().filter(|guess| results > **guess / 2) {
            *guess = (*guess + *guess / 16).max(results).min(USUAL_MAX_RESULTS);
        }
    }

    pub fn too_many_results(&mut self, stated: Option<u64>) {
        // A larger number is a size in bytes.
        match stated.filter(|stated| (self.most_results..1_000_000).contains(stated)) {
            Some(stated) => self.max_results = Some(stated),
            // After an answer with few logs, a refusal shows a burst and says nothing of the cap.
            None if self.last_results >= 50 => {
                let lower = (self.guessed_results.unwrap_or(USUAL_MAX_RESULTS) * 7 / 8).min(self.most_results * 2);
                self.guessed_results = Some(lower.max(self.most_results).min(USUAL_MAX_RESULTS));
            }
            None => {}
        }
        self.last_results = 0;
    }
}

/// The cap on blocks: stated, or found by bisection. It is tested again now and then, ever more rarely, because a
/// refusal may have been about the moment or about those blocks.
#[derive(Default)]
pub struct Width {
    /// The widest range served, or the stated cap.
    served: u64,
    /// The narrowest range refused.
    refused: Option<u64>,
    /// The refusals spoke of the range.
    is_explicit: bool,
    /// A vague refusal was already put down to chance.
    was_excused: bool,
    /// Ranges served at the cap since the last refusal, and how many of them earn a trial beyond it.
    streak: u32,
    patience: u32,
}

impl Width {
    pub fn cap(&self) -> Option<u64> {
        self.refused.filter(|_| self.is_explicit && self.served > 0).map(|_| self.served)
    }

    /// Whether narrower ranges have been served, and none so wide.
    pub fn is_untried(&self, width: u64) -> bool {
        (1..width).contains(&self.served)
    }

    pub fn is_proven(&self, width: u64) -> bool {
        width <= self.served
    }

    /// The widest range to ask for, and whether that is a trial.
    pub fn next(&self) -> (u64, bool) {
        let Some(refused) = self.refused else { return (u64::MAX, false) };
        let served = self.served;
        if served == 0 {
            (round_down(refused / 5), true)
        } else if refused > served + served / 4 + 1 {
            // Caps are mostly round numbers.
            let middle = served.saturating_mul(refused).isqrt();
            let rounds = [round_down(middle), round_down(refused - 1)];
            (rounds.into_iter().find(|round| *round > served).unwrap_or(served.midpoint(refused)), true)
        } else if self.streak >= self.patience {
            (served * 2, true)
        } else {
            (served, false)
        }
    }

    fn served(&mut self, width: u64) {
        self.streak += u32::from(width >= self.served - self.served / 8);
        self.served = self.served.max(width);
        let Some(refused) = self.refused else {
            self.was_excused &= self.streak < 8;
            return;
        };
        if width >= refused || !(self.is_explicit || self.was_excused) {
            *self = Self { served: self.served, was_excused: true, ..Self::default() };
        }
    }

    pub fn refuse(&mut self, width: u64, refusal: &Refusal) {
        let is_explicit = refusal.cause == Cause::TooManyBlocks;
        // A node that refuses the very width it states counts the ends differently.
        let stated = refusal.number.filter(|stated| is_explicit && *stated <= width).map(|cap| cap.min(width - 1));
        if self.streak >= self.patience {
            self.patience = self.patience.saturating_mul(2).min(if self.is_explicit { 4096 } else { 64 });
        }
        self.patience = self.patience.max(if is_explicit { 128 } else { 4 });
        self.streak = 0;
        self.is_explicit = is_explicit;
        if let Some(cap) = stated {
            (self.served, self.refused) = (cap, Some(cap + 1));
        } else {
            self.refused = Some(self.refused.map_or(width, |refused| refused.min(width)));
            if width <= self.served {
                self.served = 0;
            }
        }
    }

    /// Even one block was refused, so width was never the matter.
    pub fn doubt(&mut self) {
        (self.is_explicit, self.was_excused) = (false, false);
    }
}

/// The largest of 1, 2, 5, 10, 20 … that is not above `number`, and at least 1.
fn round_down(number: u64) -> u64 {
    let power = 10u64.pow(number.max(1).ilog10());
    [5 * power, 2 * power].into_iter().find(|round| *round <= number).unwrap_or(power)
}
