//! Decides whether the canonical generation may answer a tab, whose code may be of another deploy.

use super::{Indexer, Session};
use crate::error::{Code, Error, Result};
use crate::event_query::EventQuery;
use crate::fold::{Definition, Fold};
use crate::generation::{Processor, Promotion, Slot};
use crate::protocol::{Phase, SuccessorStatus};
use crate::value::Options;
use std::rc::Rc;

/// How many checks must find a tab's own processor stalled before the reads that wait for it fail.
const MOST_STALLED_CHECKS: u32 = 2;

/// What a tab asks about.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    Entity(&'a str),
    /// The events that these options name.
    Events(Options<'a>),
    Everything,
}

impl Indexer {
    /// `processor` is the session's own from now on.
    pub(super) fn adopt(&self, session: &Session, processor: Rc<Processor>) {
        session.awaiting.set(self.generations.slot_of(&processor.id) == Some(Slot::Successor));
        session.own.replace(Some(processor));
        session.suits.take();
        self.signals.sessions.raise();
    }

    /// The fold that answers. `None`: the tab's own generation will, once it is promoted.
    pub(super) fn admit(&self, session: &Session, need: Need) -> Result<Option<Rc<Fold>>> {
        let canonical = self.generations.canonical();
        if canonical.as_ref().is_some_and(|canonical| suits(session, canonical, need)) {
            return Ok(canonical);
        }
        if self.own_is_successor(session) {
            return self.successor_may_come().map(|()| None);
        }
        Err(if canonical.is_none() { self.no_generation() } else { replaced(session) })
    }

    /// As `admit`. But an error ends an iterator for good, so it waits out a stall, and a halt of the code that the
    /// tab's own is about to replace.
    pub(super) fn admit_iterator(&self, session: &Session, need: Need) -> Result<Option<Rc<Fold>>> {
        let own_may_come =
            || self.own_is_successor(session) && self.successor_may_come().err().is_none_or(|error| error.retryable);
        match self.admit(session, need) {
            Ok(Some(fold)) if own_may_come() && self.halt_of(&fold).is_some() => Ok(None),
            Err(_) if own_may_come() => Ok(None),
            admitted => admitted,
        }
    }

    pub(super) async fn admitted_iterator(&self, session: &Session, need: Need<'_>) -> Result<Rc<Fold>> {
        self.signals.status.until(|| self.admit_iterator(session, need).transpose()).await
    }

    pub(super) fn own_is_successor(&self, session: &Session) -> bool {
        session.own.borrow().as_ref().is_some_and(|own| self.generations.slot_of(&own.id) == Some(Slot::Successor))
    }

    pub(super) async fn admitted(&self, session: &Session, need: Need<'_>) -> Result<Rc<Fold>> {
        self.signals.status.until(|| self.admit(session, need).transpose()).await
    }

    /// The fold that `synced` waits for. `None`: there is no generation yet.
    pub(super) fn own_fold(&self, session: &Session) -> Result<Option<Rc<Fold>>> {
        let own = session.own().filter(|_| self.own_is_successor(session));
        match own {
            Some(own) => self.generations.error_of(&own.id).map_or(Ok(self.generations.fold(&own.id)), Err),
            None if session.awaiting.get() => Err(replaced(session)),
            None if self.generations.slots().canonical.is_none() => Ok(None),
            None => self.admit(session, Need::Everything),
        }
    }

    /// Why the tab should reload.
    pub(super) fn outdated(&self, session: &Session) -> Option<Error> {
        self.admit(session, Need::Everything)
            .err()
            .filter(|error| matches!(error.code, Code::Outdated | Code::Superseded))
    }

    pub(super) fn no_generation(&self) -> Error {
        let fault = self.generations.slots().canonical.and_then(|id| self.generations.error_of(&id));
        let none = "This indexer has no generation yet. Pass a `processor` to `connect`, or call `generations.add`.";
        match fault {
            Some(fault) if fault.code == Code::LimitExceeded => fault,
            fault => Code::NoGeneration.error(fault.map_or(none.into(), |fault| fault.message)),
        }
    }

    /// Called at each of the regular checks.
    pub(super) fn count_successor_stalls(&self) {
        let is_stalled = self.successor_status().is_some_and(|successor| stall_of(&successor).is_some());
        self.successor_stalls.update(|stalls| if is_stalled { stalls.saturating_add(1) } else { 0 });
        if self.successor_stalls.get() == MOST_STALLED_CHECKS {
            self.signals.successor.raise();
        }
    }

    fn successor_may_come(&self) -> Result<()> {
        let Some(successor) = self.successor_status() else { return Ok(()) };
        let SuccessorStatus { id, phase, .. } = &successor;
        let blame = |error: Error, state: &str| {
            error.at(&format!("This page's processor has {state}, and the one in service cannot answer for it"))
        };
        match stall_of(&successor) {
            Some(halt) if *phase == Phase::Halted => Err(blame(halt, "halted").with_retryable(false)),
            _ if self.generations.policy().promotion == Promotion::Manual => Err(Code::AwaitingPromotion.error(
                format!("Only this page's own processor can answer this, and it awaits `generations.promote('{id}')`."),
            )),
            Some(stall) if self.successor_stalls.get() >= MOST_STALLED_CHECKS => {
                Err(blame(stall, "stalled").with_retryable(true))
            }
            _ => Ok(()),
        }
    }
}

/// What keeps a successor from going on.
fn stall_of(successor: &SuccessorStatus) -> Option<Error> {
    let no_logs = || Code::NoEndpoint.error("It has no source of logs. Give `connect` an `rpc`, or push logs.");
    successor.error.clone().or_else(|| (successor.phase == Phase::Waiting).then(no_logs))
}

fn replaced(session: &Session) -> Error {
    match session.awaiting.get() {
        true => Code::Superseded
            .error("Another deploy's processor came before this page's had taken over. Reload the page."),
        false => Code::Outdated
            .error("The processor in service declares this differently than this page's does. Reload the page."),
    }
}

fn suits(session: &Session, canonical: &Fold, need: Need) -> bool {
    let own = session.own.borrow();
    let Some(own) = own.as_ref().filter(|own| own.id != canonical.id()) else { return true };
    let (own, theirs) = (&*own.definition, &**canonical.definition());
    let mut known = session.suits.borrow_mut();
    known.take_if(|(generation, _)| *generation != canonical.id());
    let (_, in_all) =
        known.get_or_insert_with(|| (canonical.id().to_string(), declares_alike(own, theirs, Need::Everything)));
    *in_all || (!matches!(need, Need::Everything) && declares_alike(own, theirs, need))
}

/// What `own` does not declare at all, the other is free to answer or to refuse.
fn declares_alike(own: &Definition, theirs: &Definition, need: Need) -> bool {
    let entity_alike = |index: usize| {
        let entity = &own.schema.entities()[index];
        theirs.schema.find(&entity.name).is_ok_and(|other| theirs.schema.entities()[other].same_as(entity))
    };
    let route_alike =
        |index: usize| theirs.contracts.routes().iter().any(|other| other.same_as(&own.contracts.routes()[index]));
    theirs.contracts.moved_from(&own.contracts).is_none()
        && match need {
            Need::Entity(name) => own.schema.find(name).ok().is_none_or(entity_alike),
            Need::Events(options) => EventQuery::routes(&own.contracts, options).into_iter().flatten().all(route_alike),
            Need::Everything => {
                (0..own.schema.entities().len()).all(entity_alike) && (0..own.contracts.routes().len()).all(route_alike)
            }
        }
}
