//! Reads JSON-RPC answers from bytes, in small steps, so that a body is parsed while it arrives and never held whole.

mod cursor;
mod logs;
mod replies;

use crate::chain::Block;
use crate::error::{Code, Result};
use cursor::JsonCursor;
use logs::LogReader;

pub use cursor::{Parsed, quantity};
pub use logs::ParsedLogs;
pub use replies::{Reply, ReplyReader, ReplyResult, reply_id};

/// Reads the array that `eth_getLogs` gives. Logs come out sorted, duplicates once, and without those flagged
/// `removed`.
pub fn parse_logs(json: &[u8]) -> Result<Vec<Block>> {
    read_log_array(json).map(|logs| logs.blocks).map_err(|problem| {
        Code::InvalidBatch
            .error(format!("The logs cannot be read: {problem}. Pass them as eth_getLogs gives them."))
            .with_cause(problem)
    })
}

/// Reads a whole array of logs that is not inside a reply.
pub(in crate::rpc) fn read_log_array(json: &[u8]) -> Parsed<ParsedLogs> {
    let mut cursor = JsonCursor { rest: json };
    let mut reader = LogReader::default();
    if !cursor.eat(b'[') {
        return Err("they are not a list");
    }
    let mut more = !cursor.eat(b']');
    while more {
        reader.read(&mut cursor)?;
        more = cursor.has_more(b']')?;
    }
    cursor.end()?;
    reader.finish()
}
