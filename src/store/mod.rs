//! Ordered key-value storage with atomic commits, and the framing of the records that are kept in it.
//!
//! A [`Storage`] opens a [`Store`] for each indexer. The rest of the core uses that store through a [`Database`].

mod database;
mod interface;
mod memory;
pub mod record;
mod versions;

pub use database::Database;
pub use interface::{DATABASE_PREFIX, Storage, Store, StoreError, Stored, Write, prefix_end};
pub use memory::{MemoryStorage, MemoryStore};
pub use versions::store_for_formats;
