//! An endpoint's caps on `eth_getLogs`, learned from what it serves and refuses.

use super::width_cap::WidthCap;

/// The commonest cap on results. It also keeps an answer at a few megabytes where there is no cap.
const USUAL_MAX_RESULTS: u64 = 10_000;
/// No more logs than this are asked for at once, whatever an endpoint allows.
const MOST_RESULTS: u64 = 2 * USUAL_MAX_RESULTS;
/// No node finds fewer logs than this too many.
pub const FEWEST_OVER_CAP: u64 = 10;
/// A stated cap that is this large is a size in bytes, and not a number of logs.
const SMALLEST_BYTE_CAP: u64 = 1_000_000;
/// A refusal that follows an answer with fewer logs than this shows a burst of logs, and says nothing of the cap.
const FEWEST_NEAR_CAP: u64 = 50;
const USUAL_MAX_ADDRESSES: u64 = 1000;
/// How long a guess at the cap on addresses holds.
const ADDRESS_GUESS_MS: f64 = 60_000.0;

/// What the planner may ask for next.
#[derive(Clone, Copy, Debug)]
pub struct RequestLimits {
    pub max_blocks: u64,
    /// `max_blocks` may well be refused, so one request should find out.
    pub is_trial: bool,
    /// The most that one answer should hold.
    pub max_logs: u64,
    /// The most entries in a filter's list of addresses, and in each of its lists of topics.
    pub max_addresses: u64,
    /// How many requests can be in flight.
    pub max_in_flight: usize,
}

/// The caps on the blocks, the results and the addresses of one request.
#[derive(Default)]
pub struct LogCaps {
    pub width: WidthCap,
    has_served_logs: bool,

    /// As the node states it, or as answers that were cut short show it.
    known_result_cap: Option<u64>,
    guessed_result_cap: Option<u64>,
    /// How many logs its largest answer had.
    most_results: u64,
    /// How many logs its last answer had. Zero if it has found too many since.
    last_results: u64,

    known_address_cap: Option<u64>,
    /// Inferred from a refusal in unknown words, and in force until `address_guess_ends_at`.
    guessed_address_cap: u64,
    address_guess_ends_at: f64,
}

impl LogCaps {
    pub fn request_limits(&self, now: f64, max_in_flight: usize) -> RequestLimits {
        let width = self.width.next_width();
        let result_cap = self.known_result_cap.or(self.guessed_result_cap).unwrap_or(USUAL_MAX_RESULTS);
        RequestLimits {
            max_blocks: width.blocks,
            is_trial: width.is_trial,
            max_logs: result_cap.min(MOST_RESULTS),
            max_addresses: self.max_addresses(now),
            max_in_flight,
        }
    }

    pub fn has_served_logs(&self) -> bool {
        self.has_served_logs
    }

    pub fn known_result_cap(&self) -> Option<u64> {
        self.known_result_cap
    }

    pub fn known_address_cap(&self) -> Option<u64> {
        self.known_address_cap
    }

    pub fn note_served(&mut self, width: u64, results: u64) {
        self.has_served_logs = true;
        self.width.note_served(width);
        self.most_results = self.most_results.max(results);
        self.last_results = results;
        // An answer that is above a cap disproves it.
        self.known_result_cap = self.known_result_cap.filter(|cap| results <= *cap);
        // A guess may be too low, so each answer that comes near it raises it a little.
        if let Some(guess) = &mut self.guessed_result_cap
            && results > *guess / 2
        {
            *guess = (*guess + *guess / 16).max(results).min(USUAL_MAX_RESULTS);
        }
    }

    pub fn note_too_many_results(&mut self, stated_cap: Option<u64>) {
        match stated_cap.filter(|cap| (self.most_results..SMALLEST_BYTE_CAP).contains(cap)) {
            Some(cap) => self.known_result_cap = Some(cap),
            // The guess falls by an eighth, and stays between the largest answer and twice that.
            None if self.last_results >= FEWEST_NEAR_CAP => {
                let lower = (self.guessed_result_cap.unwrap_or(USUAL_MAX_RESULTS) * 7 / 8).min(self.most_results * 2);
                self.guessed_result_cap = Some(lower.max(self.most_results).min(USUAL_MAX_RESULTS));
            }
            None => {}
        }
        self.last_results = 0;
    }

    /// The endpoint cuts its answers at this many logs.
    pub fn note_cut_at(&mut self, results: u64) {
        self.known_result_cap = Some(results);
    }

    /// A list of `length` addresses or topics was too long. The cap is the stated one, or else half of that length.
    pub fn note_too_many_addresses(&mut self, length: u64, stated_cap: Option<u64>) {
        let cap = stated_cap.filter(|cap| *cap < length).unwrap_or(length / 2);
        self.known_address_cap = Some(cap.min(self.known_address_cap.unwrap_or(cap)));
        self.address_guess_ends_at = 0.0;
    }

    pub fn guess_address_cap(&mut self, guess: u64, now: f64) {
        self.guessed_address_cap = guess.min(self.max_addresses(now));
        self.address_guess_ends_at = now + ADDRESS_GUESS_MS;
    }

    fn max_addresses(&self, now: f64) -> u64 {
        if now < self.address_guess_ends_at {
            self.guessed_address_cap
        } else {
            self.known_address_cap.unwrap_or(USUAL_MAX_ADDRESSES)
        }
    }
}
