//! A subscription to rows that cannot open when it is asked for. It is owed the changes from its call on all the same.

use super::admission::Need;
use super::reads::options;
use super::{Indexer, Session};
use crate::error::Result;
use crate::hub::{Asked, Confirmations, Feed, Outlet};
use crate::protocol::Called;
use serde_json::Value;
use std::rc::Rc;

impl Indexer {
    pub(super) fn rows_must_wait(&self, session: &Session, entity: &str, called: &Called) -> bool {
        match self.admit_iterator(session, Need::Entity(entity)) {
            Ok(Some(fold)) => called.age > 0 || fold.valid_next() != fold.next(),
            Ok(None) => true,
            Err(_told_by_the_hub) => false,
        }
    }

    /// Hands it to the hub once that can open it.
    pub(super) async fn open_rows_later(
        &self,
        session: &Session,
        id: u32,
        outlet: Rc<Outlet>,
        asked: Asked,
        called: &Called,
    ) -> Result<()> {
        let options = options(&asked.query);
        let mut from = None;
        // A seed holds all changes so far.
        if options.get("seed") != Some(&Value::Bool(true)) {
            let call = self.note_call(called, Confirmations::parse(options)?);
            from = Some(self.first_block(session, call.as_ref()).await?);
        }
        self.admitted_iterator(session, Need::Entity(&asked.entity)).await?;
        // This task gives up its place first, since the connection may have no other.
        self.hub.borrow_mut().cancel(session.id, id);
        self.hub.borrow_mut().subscribe(session.id, id, outlet, Feed::Rows { asked, from, open: None })?;
        self.publish();
        Ok(())
    }
}
