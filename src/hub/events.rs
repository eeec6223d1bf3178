//! Where one subscription to events stands. It has no queue but reads the timeline, so a slow tab costs no memory.

use super::confirmations::Confirmations;
use super::page::json_array;
use crate::error::{Code, Result};
use crate::event_query::{EventQuery, Scratch};
use crate::timeline::{Chunk, DeliveredBlocks, Position, Timeline};
use crate::value::{json, read_token, token};

/// An item holds whole blocks, and ends with the one that brings it to this many events.
const ITEM_EVENTS: usize = 500;
/// Tells these cursors from other kinds of token.
const CURSOR_KIND: &str = "e";

/// Turns chunks of a timeline into the items of one subscription.
pub struct EventFeed {
    /// Every block below this has been looked at.
    position: Position,
    /// The blocks of which the subscriber was sent events.
    delivered: DeliveredBlocks,
    confirmations: Confirmations,
}

impl EventFeed {
    pub fn new(position: Position, confirmations: Confirmations) -> Self {
        Self { position, delivered: DeliveredBlocks::default(), confirmations }
    }

    /// `None` if `cursor` is not one that [`EventFeed::cursor`] has made.
    pub fn resume(cursor: &str, confirmations: Confirmations) -> Option<Self> {
        let [identity, revision, next, delivered_end] = read_token(CURSOR_KIND, cursor)?;
        Some(Self {
            position: Position { identity, revision, next },
            delivered: DeliveredBlocks::up_to(delivered_end),
            confirmations,
        })
    }

    /// The token from which a subscription can resume, as JSON.
    pub fn cursor(&self) -> String {
        let Position { identity, revision, next } = self.position;
        json(&token(CURSOR_KIND, [identity, revision, next, self.delivered.end()]))
    }

    /// The first block that has not been looked at.
    pub fn next(&self) -> u64 {
        self.position.next
    }

    /// Moves back to the first block that has changed. Returns an item if the subscriber was sent events from there on.
    pub fn roll_back(&mut self, timeline: &dyn Timeline) -> Result<Option<String>> {
        let from = timeline.valid_until(&self.position);
        self.position = timeline.position(from);
        if !self.delivered.remove_from(from) {
            return Ok(None);
        }
        if self.confirmations == Confirmations::Final {
            return Err(Code::FinalityViolated.error(format!(
                "Block {from} changed after it was released as final. Rebuild what you derived from this subscription."
            )).with_block(from));
        }
        Ok(Some(format!(r#"{{"kind":"rolledBack","forkPoint":{},"cursor":{}}}"#, from as i64 - 1, self.cursor())))
    }

    /// The next item, or `None` if no event matches. `chunk` must start at [`EventFeed::next`], and its blocks must not
    /// have changed since [`EventFeed::roll_back`].
    pub fn advance(&mut self, query: &EventQuery, chunk: &Chunk) -> Option<String> {
        let (mut events, mut scratch) = (Vec::new(), Scratch::default());
        self.position.next = chunk.end;
        for block in chunk.blocks() {
            if events.len() >= ITEM_EVENTS {
                self.position.next = block.number;
                break;
            }
            for (log, route) in query.matches(block, &mut scratch) {
                events.push(query.render(block, log, route));
                self.delivered.add(block.number);
            }
        }
        let item = || format!(r#"{{"kind":"events","events":{},"cursor":{}}}"#, json_array(&events), self.cursor());
        (!events.is_empty()).then(item)
    }
}
