//! The JSON-RPC envelope: one reply, or a batch of them.

use super::cursor::{JsonCursor, MALFORMED, Parsed};
use super::logs::{LogReader, ParsedLogs};
use serde_json::Value;
use std::mem::take;

/// No batch is this long. The bound is needed because a reply takes far more memory than the text `{}`.
const MAX_REPLIES: usize = 1000;

/// One JSON-RPC response object, of which any member may be missing.
#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    pub id: Option<u64>,
    pub result: Option<ReplyResult>,
    /// An `error` that is null counts as none.
    pub error: Option<Value>,
}

/// The `result` of a reply. Logs are parsed directly, and never become JSON values.
#[derive(Debug, PartialEq)]
pub enum ReplyResult {
    Json(Value),
    Logs(Parsed<ParsedLogs>),
}

/// Where in the body a reader is.
#[derive(Clone, Copy, Default, PartialEq)]
enum ReplyStep {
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

/// Reads the replies in a body, which it can be fed in parts that break anywhere.
#[derive(Default)]
pub struct ReplyReader {
    expects_logs: bool,
    next: ReplyStep,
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
        let mut cursor = JsonCursor { rest: bytes };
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
        JsonCursor { rest: unused }.end()?;
        if self.next == ReplyStep::End { Ok(self.replies) } else { Err(MALFORMED) }
    }

    /// Reads one token, member or log. A step that fails can be tried again when there are more bytes.
    fn step(&mut self, cursor: &mut JsonCursor) -> Parsed<ReplyStep> {
        Ok(match self.next {
            ReplyStep::Start => {
                self.is_batch = cursor.eat(b'[');
                cursor.peek().ok_or(MALFORMED)?;
                if self.is_batch && cursor.eat(b']') { ReplyStep::End } else { ReplyStep::Reply }
            }
            ReplyStep::Reply => {
                cursor.expect(b'{')?;
                if cursor.peek().ok_or(MALFORMED)? == b'}' { ReplyStep::AfterMember } else { ReplyStep::Member }
            }
            ReplyStep::Member => {
                match &*cursor.key()? {
                    b"result" if self.expects_logs && cursor.eat(b'[') => {
                        return Ok(if cursor.peek().ok_or(MALFORMED)? == b']' {
                            ReplyStep::AfterLog
                        } else {
                            ReplyStep::Log
                        });
                    }
                    b"result" => self.reply.result = Some(ReplyResult::Json(cursor.value()?)),
                    b"error" => self.reply.error = Some(cursor.value()?).filter(|error| !error.is_null()),
                    b"id" => self.reply.id = id(&cursor.value()?),
                    _ => cursor.skip()?,
                }
                ReplyStep::AfterMember
            }
            ReplyStep::Log => self.logs.read(cursor).map(|()| ReplyStep::AfterLog)?,
            ReplyStep::AfterLog if cursor.has_more(b']')? => ReplyStep::Log,
            ReplyStep::AfterLog => {
                self.reply.result = Some(ReplyResult::Logs(take(&mut self.logs).finish()));
                ReplyStep::AfterMember
            }
            ReplyStep::AfterMember if cursor.has_more(b'}')? => ReplyStep::Member,
            ReplyStep::AfterMember => {
                self.replies.push(take(&mut self.reply));
                if self.is_batch { ReplyStep::AfterReply } else { ReplyStep::End }
            }
            ReplyStep::AfterReply if self.replies.len() > MAX_REPLIES => return Err(MALFORMED),
            ReplyStep::AfterReply if cursor.has_more(b']')? => ReplyStep::Reply,
            ReplyStep::AfterReply => ReplyStep::End,
            ReplyStep::End => return Err(MALFORMED),
        })
    }
}

/// Some proxies turn the id into text.
fn id(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

/// The id of one request or reply, for which the message is read only as far as that member.
pub fn reply_id(message: &[u8]) -> Option<u64> {
    let mut cursor = JsonCursor { rest: message };
    cursor.expect(b'{').ok()?;
    while *cursor.key().ok()? != *b"id" {
        cursor.skip().and_then(|()| cursor.expect(b',')).ok()?;
    }
    id(&cursor.value().ok()?)
}
