//! A read of rows as the tab has sent it, and the options that decide when and where it runs.

use crate::error::Result;
use crate::hub::query_options;
use crate::protocol::Read;
use crate::value::Options;
use serde_json::Value;

/// One or more reads of rows, all of the same block.
pub enum ReadRequest {
    One(Read),
    /// A `readAll`, with its second argument.
    All {
        reads: Vec<Read>,
        query: Option<Value>,
    },
}

impl ReadRequest {
    pub(super) fn reads(&self) -> &[Read] {
        match self {
            Self::One(read) => std::slice::from_ref(read),
            Self::All { reads, .. } => reads,
        }
    }

    /// The block that the app has asked for with `at`.
    pub(super) fn at(&self) -> Result<Option<u64>> {
        self.options()?.count("at")
    }

    /// Whether the request, or any read in it, has `wait: 'synced'`.
    pub(super) fn waits_for_sync(&self) -> Result<bool> {
        let mut waits = waits_for_sync(self.options()?)?;
        for read in self.reads() {
            waits |= waits_for_sync(query_options(&read.query))?;
        }
        Ok(waits)
    }

    fn options(&self) -> Result<Options<'_>> {
        match self {
            Self::One(read) => Ok(query_options(&read.query)),
            Self::All { query, .. } => query_options(query).only("`readAll`", &["at", "wait"]),
        }
    }
}

pub fn waits_for_sync(options: Options) -> Result<bool> {
    Ok(options.choice("wait", &["synced"])?.is_some())
}
