//! Whether an endpoint is fit to be asked now: its cool-downs, the history that it has pruned, and whether it lags.

use super::cooldown::{Cooldown, FailedRequest};
use crate::error::{Code, Error};
use crate::rpc::wire::{Cause, Method};
use crate::runtime::Runtime;

/// What a request needs of an endpoint.
#[derive(Clone, Copy)]
pub struct Requirement {
    pub method: Method,
    /// The oldest block whose logs or state it needs.
    pub oldest_block: Option<u64>,
}

impl Requirement {
    fn reaches_below(self, block: u64) -> bool {
        self.oldest_block.is_some_and(|oldest| oldest < block)
    }
}

/// How fit an endpoint is for one request.
pub struct Availability {
    /// When the last of the cool-downs that apply ends.
    pub ready_at: f64,
    /// The lasting error of that cool-down.
    pub error: Option<Error>,
    pub drawbacks: Drawbacks,
}

/// The reasons to prefer another endpoint, with the gravest first. The value that sorts lower is the better one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Drawbacks {
    pub is_down: bool,
    may_have_pruned: bool,
    lags: bool,
}

/// Where a failed request leaves its endpoint.
pub struct FailureTally {
    pub in_a_row: u32,
    /// The failure has lasted, so the request should not wait for this endpoint any more.
    pub is_lasting: bool,
}

/// The cool-downs of one endpoint. Each kind of failure has its own, so that an endpoint which lacks one method or its
/// old blocks still serves everything else.
#[derive(Default)]
pub struct Health {
    /// For the failures that every request would meet.
    endpoint: Cooldown,
    methods: [Cooldown; Method::NAMES.len()],
    pruned_logs: PrunedHistory,
    pruned_state: PrunedHistory,
    /// Its head at the last comparison with the other endpoints.
    compared_head: Option<u64>,
    /// Another endpoint is clearly ahead.
    lags: bool,
    /// A request is under way that only tests whether it is up again.
    is_being_rechecked: bool,
}

/// The blocks that an endpoint has refused as too old. The cool-down applies only to requests for those.
#[derive(Default)]
struct PrunedHistory {
    below: u64,
    cooldown: Cooldown,
}

impl Health {
    /// Whether the endpoint as a whole has been failing for long enough to be reported.
    pub fn is_down(&self) -> bool {
        self.endpoint.lasting_error().is_some()
    }

    pub fn is_cooling_down(&self, now: f64) -> bool {
        now < self.endpoint.ends_at()
    }

    pub fn is_method_cooling_down(&self, method: Method, now: f64) -> bool {
        now < self.methods[method as usize].ends_at()
    }

    pub fn logs_pruned_below(&self) -> Option<u64> {
        Some(self.pruned_logs.below).filter(|below| *below > 0)
    }

    /// The error that diagnostics show for the endpoint.
    pub fn lasting_error(&self) -> Option<&Error> {
        [&self.endpoint, &self.pruned_logs.cooldown].into_iter().chain(&self.methods).find_map(Cooldown::lasting_error)
    }

    /// `head` is that of this endpoint.
    pub fn availability(&self, requirement: Requirement, head: Option<u64>) -> Availability {
        let pruned = if requirement.method == Method::Call { &self.pruned_state } else { &self.pruned_logs };
        let has_pruned = requirement.reaches_below(pruned.below);
        // Its history may begin anywhere up to the head. To avoid the lower half of those blocks finds the beginning by
        // bisection, where otherwise every range would cost a refusal.
        let is_likely_pruned = pruned.below > 0 && requirement.reaches_below(pruned.below.midpoint(head.unwrap_or(0)));

        let all = [&self.endpoint, &self.methods[requirement.method as usize], &pruned.cooldown];
        let cooldowns = if has_pruned { &all[..] } else { &all[..2] };
        let last_to_end =
            cooldowns.iter().max_by_key(|cooldown| (cooldown.ends_at() as u64, cooldown.lasting_error().is_some()));
        Availability {
            ready_at: cooldowns.iter().map(|cooldown| cooldown.ends_at()).fold(0.0, f64::max),
            error: last_to_end.and_then(|cooldown| cooldown.lasting_error().cloned()),
            drawbacks: Drawbacks {
                is_down: self.is_down(),
                may_have_pruned: has_pruned || is_likely_pruned,
                lags: self.lags,
            },
        }
    }

    /// The endpoint has answered, if only with a refusal of that one request.
    pub fn note_endpoint_success(&mut self, sent_at: f64) {
        self.endpoint.note_success(sent_at);
    }

    /// For a failure that every request would meet. Says whether it is a new one.
    pub fn note_endpoint_failure(&mut self, runtime: &(dyn Runtime + 'static), failure: &FailedRequest) -> bool {
        self.endpoint.note_failure(runtime, failure)
    }

    pub fn note_request_success(&mut self, requirement: Requirement, sent_at: f64) {
        self.methods[requirement.method as usize].note_success(sent_at);
        let pruned = self.pruned_mut(requirement.method);
        if let Some(oldest) = requirement.oldest_block.filter(|oldest| *oldest < pruned.below) {
            pruned.below = oldest;
            pruned.cooldown.reset();
        }
    }

    /// Starts the cool-down for requests of this kind.
    pub fn note_request_failure(
        &mut self,
        runtime: &(dyn Runtime + 'static),
        requirement: Requirement,
        failure: &FailedRequest,
    ) -> FailureTally {
        let is_down = self.is_down();
        let mut unkept = Cooldown::default();
        let cooldown = match (failure.refusal.cause, requirement.oldest_block) {
            (Cause::Pruned, Some(oldest)) => {
                let pruned = self.pruned_mut(requirement.method);
                pruned.below = pruned.below.max(oldest + 1).max(failure.refusal.number.unwrap_or(0));
                &mut pruned.cooldown
            }
            // The endpoint's own cool-down covers these. One for the method would go on after the endpoint is back.
            (Cause::WrongChain | Cause::WalletAway, _) => &mut unkept,
            (Cause::Unreachable, _) if is_down => &mut unkept,
            _ => &mut self.methods[requirement.method as usize],
        };
        cooldown.note_failure(runtime, failure);
        FailureTally {
            in_a_row: cooldown.failures_in_a_row(),
            is_lasting: is_down || cooldown.lasting_error().is_some(),
        }
    }

    pub fn end_method_cooldown(&mut self, method: Method) {
        self.methods[method as usize].reset();
    }

    pub fn end_unreachable_cooldowns(&mut self) {
        for cooldown in self.methods.iter_mut().chain([&mut self.endpoint]) {
            if cooldown.lasting_error().is_some_and(|error| error.code == Code::RpcUnreachable) {
                cooldown.reset();
            }
        }
    }

    /// Says whether the endpoint is down and due to be tried again. If so, the caller does that and calls
    /// `end_recheck`.
    pub fn begin_recheck(&mut self, now: f64) -> bool {
        let is_due = self.is_down() && !self.is_cooling_down(now) && !self.is_being_rechecked;
        self.is_being_rechecked |= is_due;
        is_due
    }

    pub fn end_recheck(&mut self) {
        self.is_being_rechecked = false;
    }

    /// Notes its head at a comparison of the endpoints, and says whether it had the same at the one before.
    pub fn note_compared_head(&mut self, head: u64) -> bool {
        self.compared_head.replace(head) == Some(head)
    }

    pub fn lags(&self) -> bool {
        self.lags
    }

    pub fn set_lags(&mut self, lags: bool) {
        self.lags = lags;
    }

    fn pruned_mut(&mut self, method: Method) -> &mut PrunedHistory {
        if method == Method::Call { &mut self.pruned_state } else { &mut self.pruned_logs }
    }
}
