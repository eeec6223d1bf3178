//! The JSON of an answer that is a page, for reads and live queries alike.

use super::json;
use crate::state::{Entity, Page};
use crate::value::JsonSink;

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

pub fn row_page_members(entity: &Entity, page: &Page) -> String {
    let rows = JsonSink::render(|sink| {
        sink.list(page.rows.len());
        page.rows.iter().for_each(|row| entity.emit(row, sink));
        sink.end();
    });
    page_members("rows", &rows, page.next.as_deref())
}

pub fn array(items: &[String]) -> String {
    format!("[{}]", items.join(","))
}
