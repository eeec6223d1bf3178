//! How wide the next range should be, and how many may be in flight, from the density of the logs so far.

use super::rhythm::Rhythm;
use crate::chain::Block;
use crate::rpc::{Allowance, FEWEST_OVER_CAP, Found};
use crate::stream::segment::count_logs;
use std::cell::RefCell;

/// The commonest cap on blocks.
const FIRST_WIDTH: f64 = 10_000.0;
/// The share of the result cap to aim for: a refusal costs a whole call, a little slack only part of one.
const FILL: f64 = 0.9;
/// The answers for one range are held together, so with many filters they share the room of this many.
const MOST_FULL_ANSWERS: u64 = 16;
/// Fewer logs than this say little about density.
const SAMPLE: f64 = 200.0;

/// What is known of one stream's logs. Its scans share it.
#[derive(Default)]
pub struct Planner(RefCell<Knowledge>);

#[derive(Default)]
struct Knowledge {
    /// The latest evidence: so many logs in so many blocks.
    logs: f64,
    blocks: f64,
    /// Answers in a row that were about as full as intended.
    steady: usize,
    /// Refusals in a row.
    refusals: u32,
    /// An overshoot has had to be searched by halving, with no hint from the node.
    is_wary: bool,
    /// The last overshoot was put right by a hint.
    is_guided: bool,
    crowds: Vec<Crowd>,
    /// Set when ranges that were refused as too full turn out nearly empty: the node minds their width.
    ceiling: Option<f64>,
    /// Blocks with next to no logs: the present run of them, and the last run that a burst ended.
    silence: f64,
    last_silence: f64,
    rhythm: Rhythm,
}

/// A range that was refused for holding too many logs.
struct Crowd {
    from: u64,
    to: u64,
    /// Logs found in it since.
    found: u64,
}

pub(super) struct Plan {
    pub width: u64,
    pub expected_logs: usize,
    /// How many ranges may be in flight, this one included.
    pub window: usize,
}

impl Planner {
    /// For a range that starts at `from` and has at most `room` blocks.
    pub(super) fn plan(&self, from: u64, room: u64, allowance: &Allowance) -> Plan {
        let known = self.0.borrow();
        let target = allowance.results as f64 * FILL;
        let density = if known.blocks > 0.0 { known.logs / known.blocks } else { 0.0 };
        let growth = if known.rhythm.has_bursts() { 2.0 } else { 4.0 };
        let mut ideal = match known.blocks {
            0.0 => FIRST_WIDTH,
            // Where an overshoot is dear, the next burst is expected about as far off as the last one was.
            blocks if known.is_wary => (target / density).min((blocks * growth).max(known.last_silence * 1.5)),
            // Where it costs one call, the node may as well find the end of a silence.
            _ if known.is_guided => target / density,
            blocks => (target / density).min((blocks * 64.0).max(known.last_silence * 4.0)),
        };
        ideal = ideal.min(known.ceiling.unwrap_or(ideal));
        // A short remainder is not worth a call of its own.
        if room as f64 <= ideal * 1.05 {
            ideal = room as f64;
        }
        ideal = known
            .rhythm
            .width(from, known.is_wary && density == 0.0)
            .filter(|_| known.ceiling.is_none())
            .unwrap_or(ideal);
        for crowd in known.crowds.iter().filter(|crowd| (crowd.from..=crowd.to).contains(&from)) {
            let left = (crowd.to - from + 1) as f64;
            if crowd.found < allowance.results / 3 {
                ideal = ideal.min(left / if known.refusals > 2 && known.silence == 0.0 { 4.0 } else { 2.0 });
            }
        }
        let ideal = (ideal as u64).max(1);
        let width = ideal.min(allowance.blocks).min(room);
        let window = match known.blocks {
            0.0 => 1,
            _ if allowance.is_trial && ideal >= allowance.blocks => 1,
            // Where the cap on blocks decides, a wrong guess at density wastes nothing.
            _ if ideal > allowance.blocks => allowance.calls,
            // What is in flight when a burst ends is wasted.
            _ => 1 + known.steady / if known.rhythm.has_bursts() { 8 } else { 3 },
        };
        // A range across a silence weighs as if the burst went on, so nothing is asked for beyond it until it is known.
        Plan { width, expected_logs: (density * width as f64).min(1e6) as usize, window }
    }

    #[inline(never)]
    pub(super) fn served(&self, from: u64, to: u64, found: &Found, allowance: &Allowance) {
        let known = &mut *self.0.borrow_mut();
        let fullest = found.most.max(count_logs(&found.blocks) as u64 / MOST_FULL_ANSWERS);
        let (mut logs, mut blocks) = (fullest as f64, (to - from + 1) as f64);
        let is_full = found.most > allowance.results * 2 / 3;
        known.steady = if is_full { known.steady + 1 } else { 0 };
        known.refusals = 0;
        if logs < SAMPLE {
            known.silence += blocks;
        } else if known.silence > 0.0 {
            known.last_silence = std::mem::take(&mut known.silence);
        }

        known.ceiling = known.ceiling.filter(|_| logs < SAMPLE).map(|ceiling| ceiling * 1.2);
        let mut is_crowded = false;
        known.crowds.retain_mut(|crowd| {
            if (crowd.from..=crowd.to).contains(&from) {
                crowd.found += found.most;
                is_crowded |= to < crowd.to;
                if to >= crowd.to && crowd.found < FEWEST_OVER_CAP {
                    known.ceiling = Some((crowd.to - crowd.from) as f64 / 2.0 + 1.0);
                }
                return to < crowd.to && crowd.found < allowance.results;
            }
            true
        });
        known.crowds.retain(|_| known.ceiling.is_none());
        // So many logs were expected that their absence is news.
        let has_fallen = known.logs * blocks > SAMPLE * 4.0 * known.blocks;
        let mut recent = &found.blocks[..];
        if let Some(onset) = known.rhythm.see(from, to, recent, is_crowded || logs >= SAMPLE) {
            // What came before the silence says nothing of what comes now.
            recent = &recent[onset..];
            (logs, blocks) = (logs.min(count_logs(recent) as f64), (to - recent[0].number + 1) as f64);
            is_crowded = true;
        }
        match tail(recent, to) {
            // A burst has ended in this range.
            Some(tail) if tail.gap > 32.0 * (tail.span - tail.gap) / tail.blocks && tail.gap > blocks / 8.0 => {
                (logs, blocks) = (0.0, tail.gap);
            }
            // One has begun, and goes on.
            Some(tail) if tail.share / tail.span > 1.15 / blocks && (is_crowded || is_full) && tail.gap < 2.0 => {
                (logs, blocks) = (logs * tail.share, tail.span);
            }
            // A small range, as at the head, adds to the evidence and does not replace it.
            _ if logs < SAMPLE && blocks < known.blocks && !is_crowded && !has_fallen => {
                logs += known.logs * (1.0 - blocks / known.blocks);
                blocks = known.blocks;
            }
            _ => {}
        }
        (known.logs, known.blocks) = (logs, blocks);
        if is_full && logs > 0.0 {
            known.rhythm.reach = (allowance.results as f64 * FILL * blocks / logs) as u64;
        }
    }

    pub(super) fn too_full(&self, from: u64, to: u64, has_hint: bool) {
        let known = &mut *self.0.borrow_mut();
        known.steady = 0;
        known.refusals += 1;
        (known.is_wary, known.is_guided) = (!has_hint, has_hint);
        known.rhythm.is_regular = false;
        if let Some(ceiling) = &mut known.ceiling {
            *ceiling = (to - from) as f64 / 2.0 + 0.5;
        } else if !has_hint {
            known.crowds.push(Crowd { from, to, found: 0 });
        }
    }

    /// The logs that `other` has met are among this one's from now on.
    pub(super) fn take_density_of(&self, other: &Planner) {
        let (known, other) = (&mut *self.0.borrow_mut(), other.0.borrow());
        (known.logs, known.blocks) = (other.logs, other.blocks);
        (known.silence, known.last_silence) = (0.0, 0.0);
    }

    /// A new scan may have other filters, for which the same ranges are not crowded.
    pub(super) fn begin(&self) {
        self.0.borrow_mut().crowds.clear();
    }
}

/// The last eighth or so of an answer's logs.
struct Tail {
    share: f64,
    /// Those that have logs.
    blocks: f64,
    /// From its first block to the end of the range, and from its last.
    span: f64,
    gap: f64,
}

fn tail(blocks: &[Block], to: u64) -> Option<Tail> {
    let total: usize = blocks.iter().map(|block| block.logs.len()).sum();
    let mut count = 0;
    let start = blocks.iter().rposition(|block| {
        count += block.logs.len();
        count >= (total / 8).max(32)
    })?;
    Some(Tail {
        share: count as f64 / total as f64,
        blocks: (blocks.len() - start) as f64,
        span: (to - blocks[start].number + 1) as f64,
        gap: (to - blocks.last()?.number) as f64,
    })
}
