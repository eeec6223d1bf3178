//! The JSON of an answer that is a page, for reads and live queries alike.

use crate::error::{Code, Error, Result};
use crate::runtime::Pace;
use crate::state::limits::{ANSWER_BYTES, READ_WORK};
use crate::state::{Entity, Page, Row};
use crate::value::{JsonSink, json};

/// Where the state stood when it was read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AsOf {
    pub block: Option<u64>,
    pub caught_up: bool,
}

impl AsOf {
    /// `members` are those of an object, without its braces.
    pub fn stamp(self, members: &str) -> String {
        format!(r#"{{{members},"block":{},"caughtUp":{}}}"#, json(&self.block), self.caught_up)
    }
}

pub fn page_members(name: &str, items: &str, next: Option<&str>) -> String {
    match next {
        Some(next) => format!(r#""{name}":{items},"next":{}"#, json(&next)),
        None => format!(r#""{name}":{items}"#),
    }
}

pub async fn row_page_members(entity: &Entity, page: &Page, pace: &Pace) -> Result<String> {
    Ok(page_members("rows", &row_array(entity, &page.rows, pace).await?, page.next.as_deref()))
}

pub async fn row_array(entity: &Entity, mut rows: &[Row], pace: &Pace) -> Result<String> {
    /// The work that is done between two looks at the pace.
    const BATCH_WORK: usize = 8_192;
    let mut array = String::new();
    loop {
        let (mut count, mut work) = (0, 0);
        while count < rows.len() && work < BATCH_WORK {
            work += 8 * entity.fields.len() + rows[count].bytes().len() / 4;
            count += 1;
        }
        pace.step(work).await;
        let (batch, rest) = rows.split_at(count);
        let rendered = JsonSink::render(|sink| {
            sink.list(batch.len());
            batch.iter().for_each(|row| entity.emit(row, sink));
            sink.end();
        });
        // The brackets between two batches become a comma.
        if array.pop().is_some() {
            array.push(',');
            array.push_str(&rendered[1..]);
        } else {
            array = rendered;
        }
        rows = rest;
        if array.len() > ANSWER_BYTES {
            return Err(too_large());
        }
        if rows.is_empty() {
            return Ok(array);
        }
    }
}

pub fn too_large() -> Error {
    let most = ANSWER_BYTES >> 20;
    Code::LimitExceeded
        .error(format!("The answer is larger than {most} MiB. Set a lower `limit`, and page with `after`."))
}

/// Refuses `work`, which reports to `pace`, once it has taken more than one read may.
pub async fn within_limit<T>(pace: &Pace, work: impl Future<Output = T>) -> Result<T> {
    pace.at_most(READ_WORK, work).await.ok_or_else(|| {
        Code::LimitExceeded.error(format!(
            "This takes more than {} million tests of a value. Add an index, or use `in` in place of a long `or`.",
            READ_WORK / 1_000_000
        ))
    })
}

pub fn array(items: &[String]) -> String {
    format!("[{}]", items.join(","))
}
