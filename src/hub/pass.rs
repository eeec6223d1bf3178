//! What all feeds share during one call of `Hub::publish`.

use super::background::BackgroundRunner;
use super::context::PublishContext;
use super::page::AsOf;
use crate::error::Error;
use crate::runtime::WorkBudget;

/// One pass over the subscriptions. What is the same for all of them is worked out once.
pub struct PublishPass<'a> {
    pub context: &'a dyn PublishContext,
    /// Where the canonical fold stands, if there is one.
    pub as_of: Option<AsOf>,
    /// Why the canonical fold no longer follows the chain.
    pub halt: Option<Error>,
    /// Limits the work that is done in this pass. The rest goes to `runner`.
    pub turn: &'a WorkBudget,
    pub runner: &'a BackgroundRunner,
}
