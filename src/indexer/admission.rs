//! Decides whether the canonical generation may answer a tab, whose code may be of another deploy.

use super::{Indexer, Session};
use crate::error::{Code, Error, Result};
use crate::fold::{Definition, EventQuery, Fold};
use crate::generation::{Processor, Promotion};
use crate::protocol::{Phase, Slot};
use crate::value::Options;
use std::rc::Rc;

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
        self.vault.changed.raise();
    }

    /// The fold that answers. `None`: the tab's own generation will, once it is promoted.
    pub(super) fn admit(&self, session: &Session, need: Need) -> Result<Option<Rc<Fold>>> {
        let canonical = self.generations.canonical();
        if canonical.as_ref().is_some_and(|canonical| suits(session, canonical, need)) {
            return Ok(canonical);
        }
        match session.own().filter(|own| self.generations.slot_of(&own.id) == Some(Slot::Successor)) {
            Some(own) => self.successor_may_come(&own.id).map(|()| None),
            None if canonical.is_none() => Err(self.no_generation()),
            None => Err(replaced(session)),
        }
    }

    pub(super) async fn admitted(&self, session: &Session, need: Need<'_>) -> Result<Rc<Fold>> {
        self.vault.changed.until(|| self.admit(session, need).transpose()).await
    }

    /// The fold that `synced` waits for. `None`: there is no generation yet.
    pub(super) fn own_fold(&self, session: &Session) -> Result<Option<Rc<Fold>>> {
        let own = session.own().filter(|own| self.generations.slot_of(&own.id) == Some(Slot::Successor));
        match own {
            Some(own) => self.generations.fault(&own.id).map_or(Ok(self.generations.fold(&own.id)), Err),
            None if session.awaiting.get() => Err(replaced(session)),
            None if self.generations.slots().canonical.is_none() => Ok(None),
            None => self.admit(session, Need::Everything),
        }
    }

    pub(super) fn is_outdated(&self, session: &Session) -> bool {
        self.admit(session, Need::Everything)
            .is_err_and(|error| matches!(error.code, Code::Outdated | Code::Superseded))
    }

    pub(super) fn no_generation(&self) -> Error {
        let fault = self.generations.slots().canonical.and_then(|id| self.generations.fault(&id));
        let none = "This indexer has no generation yet. Pass a `processor` to `connect`, or call `generations.add`.";
        Code::NoGeneration.error(fault.map_or(none.into(), |fault| fault.message))
    }

    fn successor_may_come(&self, id: &str) -> Result<()> {
        let halt = match self.generations.fold(id).map(|fold| self.phase(&fold)) {
            Some((phase, error)) => error.filter(|_| phase == Phase::Halted),
            None => self.generations.fault(id),
        };
        if let Some(halt) = halt {
            return Err(halt.at("This page's processor has halted, and the one in service cannot answer for it"));
        }
        if self.generations.policy.get().promotion == Promotion::Manual {
            return Err(Code::AwaitingPromotion.error(format!(
                "Only this page's own processor can answer this, and it awaits `generations.promote('{id}')`."
            )));
        }
        Ok(())
    }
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
    let Some(own) = own.as_ref().filter(|own| own.id != canonical.id) else { return true };
    let (own, theirs) = (&*own.definition, &*canonical.definition);
    let mut known = session.suits.borrow_mut();
    known.take_if(|(generation, _)| *generation != canonical.id);
    let (_, in_all) =
        known.get_or_insert_with(|| (canonical.id.clone(), declares_alike(own, theirs, Need::Everything)));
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
            Need::Events(options) => EventQuery::routes(own, options).into_iter().flatten().all(route_alike),
            Need::Everything => {
                (0..own.schema.entities().len()).all(entity_alike) && (0..own.contracts.routes().len()).all(route_alike)
            }
        }
}
