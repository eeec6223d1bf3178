//! The signals that an indexer's tasks wait for. Each says what has changed, and one part raises it.

use crate::generation::Generations;
use crate::hub::Hub;
use crate::runtime::Signal;

pub struct Signals {
    /// A session has begun to connect, joined or left, or has brought a processor, settings, endpoints or presence.
    pub sessions: Signal,
    /// A fetcher has started, stopped, finished a round, become overdue, or has another error or seed.
    pub fetchers: Signal,
    /// The successor has been stalled for long, or its promotion has another error.
    pub successor: Signal,
    /// A tab has returned credit, or cancelled a subscription that others were held back with.
    pub credit: Signal,
    /// More is known of a transaction that a tab follows.
    pub transactions: Signal,
    /// The indexer has ended.
    pub ended: Signal,
    /// Follows all that a subscription's next item depends on. Only the task that publishes waits for it.
    pub publishing: Signal,
    /// Follows all that a session's status depends on, and so whether its reads are admitted and are caught up.
    pub status: Signal,
    /// Follows `status` and `credit`, for the subscriptions that send from a task of their own.
    pub status_or_credit: Signal,
    /// Follows the generations, and every timeline and fold.
    pub indexed: Signal,
}

impl Signals {
    pub fn new(generations: &Generations, hub: &Hub, fetchers: Signal) -> Self {
        let [sessions, successor, credit, transactions, ended] = <[Signal; 5]>::default();
        let indexed =
            Signal::any(&[generations.changed(), generations.any_timeline_changed(), generations.any_fold_changed()]);
        let status_inputs = [&indexed, &fetchers, &sessions, &successor];
        // It is made first and so raised first: publishing starts the fetchers that the other tasks then look for.
        let publishing = Signal::any(&status_inputs);
        for signal in [&credit, &transactions, hub.background_finished()] {
            publishing.follow(signal);
        }
        let status = Signal::any(&status_inputs);
        let status_or_credit = Signal::any(&[&status, &credit]);
        Self {
            sessions,
            fetchers,
            successor,
            credit,
            transactions,
            ended,
            publishing,
            status,
            status_or_credit,
            indexed,
        }
    }
}
