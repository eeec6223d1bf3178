//! Compares what two processors declare, since a tab's code may be of another deploy than the canonical generation.

use crate::event_query::EventQuery;
use crate::fold::Definition;
use crate::value::Options;

/// The declarations of a processor that a request relies on.
#[derive(Clone, Copy)]
pub enum Declarations<'a> {
    /// The entity with this name.
    Entity(&'a str),
    /// The events that these options of a query name.
    Events(Options<'a>),
    All,
}

/// Whether `other` declares `needed` as `own` does. What `own` does not declare at all counts as alike, so `other` is
/// free to answer it or to refuse it.
pub fn declare_alike(own: &Definition, other: &Definition, needed: Declarations) -> bool {
    if other.contracts.moved_from(&own.contracts).is_some() {
        return false;
    }
    let entity_is_alike = |index: usize| {
        let entity = &own.schema.entities()[index];
        other.schema.find(&entity.name).is_ok_and(|found| other.schema.entities()[found].same_as(entity))
    };
    let event_is_alike =
        |index: usize| other.contracts.routes().iter().any(|route| route.same_as(&own.contracts.routes()[index]));
    match needed {
        Declarations::Entity(name) => own.schema.find(name).ok().is_none_or(entity_is_alike),
        Declarations::Events(options) => {
            EventQuery::routes(&own.contracts, options).into_iter().flatten().all(event_is_alike)
        }
        Declarations::All => {
            (0..own.schema.entities().len()).all(entity_is_alike)
                && (0..own.contracts.routes().len()).all(event_is_alike)
        }
    }
}
