//! Ordered key-value storage with atomic commits, and the framing of what is kept in it.

mod database;
mod memory;
pub mod record;
mod versions;

use crate::runtime::Pending;
use std::rc::Rc;

pub use database::Database;
pub use memory::{MemoryStorage, MemoryStore};
pub use versions::own_part;

/// Keys are ASCII, so that every store orders them alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    Put(String, Vec<u8>),
    Delete(String),
    /// Every key from the first up to, but not including, the second.
    DeleteRange(String, String),
}

impl Write {
    pub fn delete_prefix(prefix: &str) -> Self {
        Self::DeleteRange(prefix.to_string(), prefix_end(prefix))
    }
}

/// A key above every key that starts with `prefix`, and below all later ones.
pub fn prefix_end(prefix: &str) -> String {
    format!("{prefix}\x7f")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StoreError {
    /// The quota is used up.
    Full,
    /// Another writer has taken the database. Final for this store.
    Replaced,
    /// The database was deleted or evicted. Final for this store; opening it again gives an empty one.
    Cleared,
    /// Anything else. The call may work if it is made again.
    Failed(String),
}

/// An indexer's id follows this in the name of its database, and of its writer's lock, by which pages find the writer.
/// It never changes: visitors' data is found by it.
pub const DATABASE_PREFIX: &str = "tabfold-1:";

pub type Stored<T> = Pending<Result<T, StoreError>>;

/// One indexer's database, held as its only writer.
///
/// A call takes effect in the order in which it was made, whether or not its future is polled. A value that exists but
/// cannot be read comes back empty, which no checksum accepts.
pub trait Store {
    fn get(&self, key: &str) -> Stored<Option<Vec<u8>>>;
    /// In key order.
    fn scan(&self, prefix: &str) -> Stored<Vec<(String, Vec<u8>)>>;
    /// Those that `scan` would give, without their values.
    fn keys(&self, prefix: &str) -> Stored<Vec<String>>;
    /// All of `writes`, in order, or none.
    fn commit(&self, writes: &[Write]) -> Stored<()>;
    /// Ends, with `Replaced` or `Cleared`, as soon as either is known.
    fn lost(&self) -> Pending<StoreError>;
    /// False where nothing outlives the worker.
    fn durable(&self) -> bool;
    /// Gives up the database, and the right to write it.
    fn close(&self);
}

/// The databases of an origin, by indexer id.
pub trait Storage {
    /// Takes the database from any earlier writer, making it if need be.
    fn open(&self, id: &str) -> Stored<Rc<dyn Store>>;
    fn list(&self) -> Stored<Vec<String>>;
    fn delete(&self, id: &str) -> Stored<()>;
}
