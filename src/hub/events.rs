//! Where one event subscription stands. The stream is its queue, so a slow tab costs no memory.

use super::Confirmations;
use super::answer::array;
use crate::error::{Code, Result};
use crate::event_query::{EventQuery, Scratch};
use crate::timeline::{Chunk, DeliveredBlocks, Position, Timeline};
use crate::value::{json, read_token, token};

/// An item ends with the block that reaches this many events.
const ITEM_EVENTS: usize = 500;
const CURSOR: &str = "e";

pub struct EventFeed {
    position: Position,
    given: DeliveredBlocks,
    pub confirmations: Confirmations,
}

impl EventFeed {
    pub fn new(position: Position, confirmations: Confirmations) -> Self {
        Self { position, given: DeliveredBlocks::default(), confirmations }
    }

    pub fn resume(cursor: &str, confirmations: Confirmations) -> Option<Self> {
        let [identity, revision, next, given] = read_token(CURSOR, cursor)?;
        Some(Self {
            position: Position { identity, revision, next },
            given: DeliveredBlocks::up_to(given),
            confirmations,
        })
    }

    /// As JSON.
    pub fn cursor(&self) -> String {
        let Position { identity, revision, next } = self.position;
        json(&token(CURSOR, [identity, revision, next, self.given.end()]))
    }

    pub fn next(&self) -> u64 {
        self.position.next
    }

    /// Follows the stream's changes. Gives an item if they hit something that the subscriber was given.
    pub fn take_back(&mut self, timeline: &dyn Timeline) -> Result<Option<String>> {
        let from = timeline.valid_until(&self.position);
        self.position = timeline.position(from);
        if !self.given.remove_from(from) {
            return Ok(None);
        }
        if self.confirmations == Confirmations::Final {
            return Err(Code::FinalityViolated.error(format!(
                "Block {from} changed after it was released as final. Rebuild what you derived from this subscription."
            )));
        }
        Ok(Some(format!(r#"{{"kind":"rolledBack","forkPoint":{},"cursor":{}}}"#, from as i64 - 1, self.cursor())))
    }

    /// `chunk` starts at `next`, and the stream has not changed it since `take_back`.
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
                self.given.add(block.number);
            }
        }
        let item = || format!(r#"{{"kind":"events","events":{},"cursor":{}}}"#, array(&events), self.cursor());
        (!events.is_empty()).then(item)
    }
}
