//! Decides which answers to `eth_getLogs` must be checked.
//!
//! An answer vouches only for the blocks between its first log and its last. The rest of its range may be silent
//! because the answer was cut, or because a backend lagged. Asking again for every such silence would double the
//! calls, so those that look wrong are checked, within a budget. An endpoint that is caught once loses that trust:
//! all its silences are checked, and so are those that were believed before.

use super::cuts::{Size, Suspicion};
use super::found::{Answer, LogRange, RangeLogs};
use crate::chain::Filter;
use crate::runtime::Runtime;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

/// The calls that checks may take: so many at first, and so many more for each answer.
const FIRST_CREDIT: f64 = 6.0;
const CREDIT_AN_ANSWER: f64 = 1.0 / 20.0;
/// An endpoint that has contradicted itself is not one whose calls need sparing.
const CREDIT_A_CATCH: f64 = 16.0;
/// A silence is surprising if logs of the density so far would leave one so long less often than this.
const SURPRISE: f64 = 0.001;
/// How often a surprising silence is asked for again at once, and what it costs with its later readings.
const SURPRISE_ASKS: usize = 2;
const SURPRISE_COST: f64 = 4.0;
/// How often any silence is asked for again once a backend has been caught lagging, and for how many milliseconds.
const LAG_ASKS: usize = 5;
const LAG_MEMORY: f64 = 3_600_000.0;
/// The newest blocks are read again in any case, so their first reading is not held up.
const NEWEST_BLOCKS: u64 = 16;
/// So many blocks with logs tell the density by themselves.
const SAMPLE: f64 = 16.0;
const MOST_DENSITIES: usize = 256;
/// A margin is this many times the distance between blocks with logs, and at most this share of its range.
const MARGIN_GAPS: f64 = 6.0;
const MARGIN_SHARE: u64 = 64;
const MARGIN_AT_FIRST: u64 = 32;

/// Blocks at the end of a range for which an answer had no logs, and no later log to vouch for that.
#[derive(Clone, Debug)]
pub struct Silence {
    pub blocks: Range<u64>,
    /// How many blocks of such silence one call would ask for again.
    pub reach: u64,
    pub is_surprising: bool,
}

/// A part of an answer that must be checked.
pub struct Doubt {
    pub answer: Rc<Answer>,
    pub part: Part,
}

#[derive(Clone, Copy)]
pub enum Part {
    /// Up to its first log: a few nodes keep the newest logs of an answer that they cut.
    Start(LogRange),
    /// From its last log on, so many times, since each call may reach another backend.
    End(LogRange, Asks),
    /// The one block that has all of its logs, for which asking again would be cut alike.
    Block(u64),
    /// All of it: the endpoint may have pruned these blocks.
    Retention,
}

#[derive(Clone, Copy)]
pub enum Asks {
    AtOnce(usize),
    /// Calls that are made together may share a request, and so a backend.
    InTurn(usize),
}

/// What has been seen of one stream's answers.
pub struct Audit {
    runtime: Rc<dyn Runtime>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    credit: f64,
    densities: Vec<(Filter, Density)>,
    /// How far below the head a backend may lag, and until when that is remembered.
    lag: (u64, f64),
    /// From the first silence that was believed with no proof to the last.
    believed: Option<Range<u64>>,
    /// Where each unchecked answer began that was larger than all before it.
    unchecked: Vec<(u64, Size)>,
    unchecked_end: u64,
    discredited: Option<Range<u64>>,
}

/// So many of so many recent blocks had logs.
#[derive(Clone, Copy, Default)]
struct Density {
    busy: f64,
    blocks: f64,
}

impl Density {
    fn is_surprised_by(self, silent_blocks: u64) -> bool {
        let silent_share = 1.0 - self.busy / (self.blocks + 1.0);
        silent_share.powi(silent_blocks.min(i32::MAX as u64) as i32) < SURPRISE
    }

    fn with(self, busy: u64, blocks: u64) -> Self {
        let kept = (1.0 - busy as f64 / SAMPLE).max(0.0);
        Self { busy: self.busy * kept + busy as f64, blocks: self.blocks * kept + blocks as f64 }
    }
}

impl Audit {
    pub fn new(runtime: Rc<dyn Runtime>) -> Rc<Self> {
        Rc::new(Self { runtime, state: RefCell::new(State { credit: FIRST_CREDIT, ..State::default() }) })
    }

    /// How many blocks to ask for on each side of a range of this width. None, where they would seldom have a log.
    pub fn margin(&self, width: u64) -> u64 {
        let (state, most) = (self.state.borrow(), width / MARGIN_SHARE);
        if state.densities.is_empty() {
            return most.min(MARGIN_AT_FIRST);
        }
        let gaps = state.densities.iter().map(|(_, density)| density.blocks / density.busy);
        let widest = gaps.filter(|gap| *gap <= most as f64).fold(0.0, f64::max);
        most.min((widest * MARGIN_GAPS) as u64)
    }

    /// How far below the head a backend has lately been found to lag, and as far again.
    pub fn lag(&self) -> u64 {
        let (depth, until) = self.state.borrow().lag;
        if self.runtime.now() < until { depth } else { 0 }
    }

    /// Logs of `block` have turned up that an answer left out. All that shows is that the lag is at least so deep.
    pub fn note_lag(&self, block: u64, head: u64) {
        let depth = self.lag().max((head.saturating_sub(block) + 1) * 2);
        let state = &mut *self.state.borrow_mut();
        state.lag = (depth, self.runtime.now() + LAG_MEMORY);
        state.credit = state.credit.max(CREDIT_A_CATCH);
        let from = head.saturating_sub(depth);
        if let Some(believed) = state.believed.take_if(|believed| believed.end > from) {
            state.believed = Some(believed.start..from).filter(|rest| !rest.is_empty());
            widen(&mut state.discredited, believed.start.max(from)..believed.end);
        }
    }

    /// An answer of this size was cut short.
    pub(super) fn note_cut(&self, size: Size) {
        let state = &mut *self.state.borrow_mut();
        state.credit = state.credit.max(CREDIT_A_CATCH);
        let alike = state.unchecked.extract_if(.., |(_, other)| other.reaches(size.with_slack()));
        if let Some(from) = alike.map(|(from, _)| from).min() {
            widen(&mut state.discredited, from..state.unchecked_end);
        }
    }

    /// Those below `end` of the blocks that were believed, and should not have been.
    pub fn take_discredited(&self, end: u64) -> Option<Range<u64>> {
        let discredited = &mut self.state.borrow_mut().discredited;
        let blocks = discredited.take_if(|blocks| blocks.start < end)?;
        *discredited = Some(end..blocks.end).filter(|rest| !rest.is_empty());
        Some(blocks.start..blocks.end.min(end))
    }

    /// Turns the answers of `found` into its doubts and silences.
    pub(super) fn judge(&self, found: &mut RangeLogs) {
        let lag = self.lag();
        let state = &mut *self.state.borrow_mut();
        for answer in std::mem::take(&mut found.answers) {
            state.credit += CREDIT_AN_ANSWER;
            let density = state.see(&answer);
            let (end, silence) = state.judge_end(&answer, density, lag);
            let retention = (!answer.link.keeps(answer.wanted.from)).then_some(Part::Retention);
            let parts = [retention, state.judge_block(&answer), end, state.judge_start(&answer)];
            answer.is_checked.set(parts.iter().all(Option::is_none));
            found.doubts.extend(parts.into_iter().flatten().map(|part| Doubt { answer: answer.clone(), part }));
            found.silences.extend(silence);
        }
    }
}

impl State {
    /// Gives the density that the answer's silences are judged by, and then counts them in.
    fn see(&mut self, answer: &Answer) -> Density {
        // A list of addresses that grows is still the same filter.
        let addresses = answer.filter.addresses.iter().take(1).copied().collect();
        let key = Filter {
            addresses,
            topics: answer.filter.topics.each_ref().map(|any| any.iter().take(1).copied().collect()),
        };
        let known = self.densities.iter().position(|(other, _)| *other == key);
        let before = known.map_or_else(Density::default, |at| self.densities.remove(at).1);
        let LogRange { from, to, .. } = answer.wanted;
        let (density, silent) = match answer.ends {
            Some((first, last)) if answer.busy as f64 >= SAMPLE => {
                (before.with(answer.busy, last - first + 1), to.saturating_sub(last))
            }
            Some((_, last)) => (before.with(answer.busy, last.saturating_sub(from) + 1), to.saturating_sub(last)),
            None => (before, to - from + 1),
        };
        self.densities.insert(0, (key, density.with(0, silent)));
        self.densities.truncate(MOST_DENSITIES);
        density
    }

    fn judge_block(&mut self, answer: &Answer) -> Option<Part> {
        let LogRange { from, to, .. } = answer.wanted;
        let (block, _) = answer.ends.filter(|(first, last)| first == last && (from..=to).contains(first))?;
        self.checks_size(answer).then_some(Part::Block(block))
    }

    fn judge_end(&mut self, answer: &Answer, density: Density, lag: u64) -> (Option<Part>, Option<Silence>) {
        let LogRange { from, to, after, .. } = answer.wanted;
        let (silent_from, cut_from) = match answer.ends {
            Some((_, last)) if last > to => return (None, None),
            Some((first, last)) => (from.max(last + 1), from.max(if first < last { last } else { last + 1 })),
            None => (from, from),
        };
        let is_silent = silent_from <= to;
        let head = answer.link.learned.borrow().head.unwrap_or(to);
        let may_lag = is_silent && to + lag > head && from + NEWEST_BLOCKS <= head && lag > 0;
        let is_long = is_silent && density.is_surprised_by(to + after + 1 - silent_from);
        let is_surprising = is_long && (may_lag || self.spend(SURPRISE_COST));
        let asks = match () {
            _ if may_lag => Some(Asks::InTurn(LAG_ASKS)),
            _ if is_surprising => Some(Asks::AtOnce(SURPRISE_ASKS)),
            _ => (cut_from <= to && self.checks_size(answer)).then_some(Asks::AtOnce(1)),
        };
        if is_silent && !may_lag {
            widen(&mut self.believed, silent_from..to + 1);
        }
        // Only a cut can have left out a part of the last block.
        let rest_from = if answer.size.may_be_cut() { cut_from } else { silent_from };
        let part = asks.map(|asks| Part::End(LogRange { from: rest_from, to, before: 0, after }, asks));
        // Long silences are few and adjoin, so they share calls. Each range may end in a short one.
        let reach = match is_long || answer.ends.is_none() {
            true => answer.link.learned.borrow().limits.width.next().0,
            false => to - from + 1,
        };
        (part, is_silent.then(|| Silence { blocks: silent_from..to + 1, reach, is_surprising }))
    }

    fn judge_start(&mut self, answer: &Answer) -> Option<Part> {
        let LogRange { from, to, before, .. } = answer.wanted;
        let (first, last) = answer.ends.filter(|(first, _)| *first >= from)?;
        let start_to = if first < last { first } else { first.checked_sub(1).filter(|block| *block >= from)? };
        self.checks_size(answer).then_some(Part::Start(LogRange { from, to: start_to.min(to), before, after: 0 }))
    }

    /// Whether the size of the answer calls for a check. If none can be afforded, the answer is remembered.
    fn checks_size(&mut self, answer: &Answer) -> bool {
        let is_checked = match answer.suspicion {
            Suspicion::None => false,
            Suspicion::Usual => self.spend(1.0),
            // Records are few, and a cap shows itself in no other way.
            Suspicion::Record | Suspicion::Caught => true,
        };
        let (LogRange { from, to, .. }, size) = (answer.wanted, answer.size);
        if !is_checked && size.may_be_cut() {
            self.unchecked_end = self.unchecked_end.max(to + 1);
            let stands_for_it =
                |(start, other): &(u64, Size)| *start <= from && other.logs >= size.logs && other.bytes >= size.bytes;
            if !self.unchecked.iter().any(stands_for_it) {
                self.unchecked.push((from, size));
            }
        }
        is_checked
    }

    fn spend(&mut self, calls: f64) -> bool {
        let can_afford = self.credit >= calls;
        if can_afford {
            self.credit -= calls;
        }
        can_afford
    }
}

fn widen(range: &mut Option<Range<u64>>, more: Range<u64>) {
    *range = Some(range.take().map_or(more.clone(), |range| range.start.min(more.start)..range.end.max(more.end)));
}
