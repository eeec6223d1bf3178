//! How fast an endpoint may be asked. A rate limit slows it at once, and answers speed it up again.

const MAX_CALLS: usize = 128;
const FIRST_GAP_MS: f64 = 4.0;
const LONGEST_GAP_MS: f64 = 500.0;
/// After this long with no rate limit, calls are not spaced at all.
const LAPSE_MS: f64 = 30_000.0;

/// Some limits count calls in flight and some count calls a second, so both are held down.
#[derive(Default)]
pub struct Pace {
    /// Nothing is sent before this time.
    pub next_at: f64,
    max_calls: Option<usize>,
    answers: usize,
    gap_ms: f64,
    limited_at: f64,
}

impl Pace {
    pub fn max_calls(&self) -> usize {
        self.max_calls.unwrap_or(MAX_CALLS)
    }

    pub fn sent(&mut self, calls: usize, now: f64) {
        self.next_at = self.next_at.max(now) + self.gap_ms * calls as f64;
    }

    pub fn slow_down(&mut self, in_flight: usize, now: f64) {
        self.max_calls = Some((in_flight.min(self.max_calls()) / 2).max(1));
        self.gap_ms = (self.gap_ms * 1.4).clamp(FIRST_GAP_MS, LONGEST_GAP_MS);
        (self.answers, self.limited_at) = (0, now);
    }

    /// For a refusal that only may be a rate limit. Those that come together count once.
    pub fn ease(&mut self, in_flight: usize, now: f64) {
        if now - self.limited_at > 20.0 {
            self.slow_down(in_flight, now);
        }
    }

    pub fn speed_up(&mut self, now: f64) {
        self.gap_ms *= 0.96;
        if self.gap_ms < 0.5 || now - self.limited_at > LAPSE_MS {
            self.gap_ms = 0.0;
        }
        self.answers += 1;
        if self.answers >= self.max_calls() {
            (self.max_calls, self.answers) = (Some(MAX_CALLS.min(self.max_calls() + 1)), 0);
        }
    }
}
