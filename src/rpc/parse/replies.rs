//! The JSON-RPC envelope: one reply, or a batch of them.

use super::cursor::{Cursor, MALFORMED, Parsed};
use super::logs::{LogReader, Logs};
use serde_json::Value;
use std::mem::take;

#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    pub id: Option<u64>,
    pub result: Option<Outcome>,
    /// Never null.
    pub error: Option<Value>,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Json(Value),
    Logs(Parsed<Logs>),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
    #[default]
    Start,
    Reply,
    Member,
    Log,
    AfterLog,
    AfterMember,
    AfterReply,
    End,
}

#[derive(Default)]
pub struct ReplyReader {
    expects_logs: bool,
    next: Next,
    is_batch: bool,
    replies: Vec<Reply>,
    reply: Reply,
    logs: LogReader,
}

impl ReplyReader {
    /// With `expects_logs`, a result that is a list is read as logs.
    pub fn new(expects_logs: bool) -> Self {
        Self { expects_logs, ..Self::default() }
    }

    /// Reads on until it has used `budget` bytes or can go no further, and says how many it used. The next call starts
    /// with the unused ones. Bad syntax looks like a lack of bytes until `finish`.
    #[inline(never)]
    pub fn feed(&mut self, bytes: &[u8], budget: usize) -> usize {
        let mut cursor = Cursor { rest: bytes };
        let mut used = 0;
        while used < budget
            && let Ok(next) = self.step(&mut cursor)
        {
            self.next = next;
            used = bytes.len() - cursor.rest.len();
        }
        used
    }

    /// `unused` is what `feed` left of the whole body.
    pub fn finish(self, unused: &[u8]) -> Parsed<Vec<Reply>> {
        Cursor { rest: unused }.end()?;
        if self.next == Next::End { Ok(self.replies) } else { Err(MALFORMED) }
    }

    /// A step that fails has changed nothing that matters to its next try.
    fn step(&mut self, cursor: &mut Cursor) -> Parsed<Next> {
        Ok(match self.next {
            Next::Start => {
                self.is_batch = cursor.eat(b'[');
                cursor.peek().ok_or(MALFORMED)?;
                if self.is_batch && cursor.eat(b']') { Next::End } else { Next::Reply }
            }
            Next::Reply => {
                cursor.expect(b'{')?;
                if cursor.peek().ok_or(MALFORMED)? == b'}' { Next::AfterMember } else { Next::Member }
            }
            Next::Member => {
                match &*cursor.key()? {
                    b"result" if self.expects_logs && cursor.eat(b'[') => {
                        return Ok(if cursor.peek().ok_or(MALFORMED)? == b']' { Next::AfterLog } else { Next::Log });
                    }
                    b"result" => self.reply.result = Some(Outcome::Json(cursor.value()?)),
                    b"error" => self.reply.error = Some(cursor.value()?).filter(|error| !error.is_null()),
                    b"id" => self.reply.id = id(&cursor.value()?),
                    _ => cursor.skip()?,
                }
                Next::AfterMember
            }
            Next::Log => self.logs.read(cursor).map(|()| Next::AfterLog)?,
            Next::AfterLog if cursor.more(b']')? => Next::Log,
            Next::AfterLog => {
                self.reply.result = Some(Outcome::Logs(take(&mut self.logs).finish()));
                Next::AfterMember
            }
            Next::AfterMember if cursor.more(b'}')? => Next::Member,
            Next::AfterMember => {
                self.replies.push(take(&mut self.reply));
                if self.is_batch { Next::AfterReply } else { Next::End }
            }
            // No batch is this long, and a reply takes far more memory than the text `{}`.
            Next::AfterReply if self.replies.len() > 1000 => return Err(MALFORMED),
            Next::AfterReply if cursor.more(b']')? => Next::Reply,
            Next::AfterReply => Next::End,
            Next::End => return Err(MALFORMED),
        })
    }
}

/// Some proxies turn the id into text.
fn id(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

/// The id of one request or reply, read with no more of the message than it takes.
pub fn reply_id(message: &[u8]) -> Option<u64> {
    let mut cursor = Cursor { rest: message };
    cursor.expect(b'{').ok()?;
    while *cursor.key().ok()? != *b"id" {
        cursor.skip().and_then(|()| cursor.expect(b',')).ok()?;
    }
    id(&cursor.value().ok()?)
}
