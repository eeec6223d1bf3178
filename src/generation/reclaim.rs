//! The answer to `generations.reclaim()`. The comments on these types are also those of the TypeScript types.

use serde::Serialize;

/// What `generations.reclaim()` has deleted, and what it has kept.
#[derive(Clone, Debug, PartialEq, Default, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ReclaimReport {
    /// The ids of the generations that were deleted.
    pub generations: Vec<String>,
    /// The names of the streams that were deleted.
    pub streams: Vec<String>,
    /// The predecessor, and whatever could not be deleted.
    pub declined: Vec<Declined>,
    /// The size of the records that were deleted.
    pub bytes_freed: u64,
}

/// A generation or a stream that was not deleted.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct Declined {
    /// The generation's id, or the stream's name.
    pub id: String,
    /// Why it was kept.
    pub reason: String,
}
