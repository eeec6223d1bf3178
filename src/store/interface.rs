//! The traits that IndexedDB and the in-memory store implement, and the values that cross them.

use crate::error::{Code, Error};
use crate::runtime::Pending;
use std::rc::Rc;

/// One change to a store. Keys are ASCII, so that every store orders them alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    Put(String, Vec<u8>),
    Delete(String),
    /// Every key from the first up to, but not including, the second.
    DeleteRange(String, String),
}

impl Write {
    /// Deletes every key that starts with `prefix`.
    pub fn delete_prefix(prefix: &str) -> Self {
        Self::DeleteRange(prefix.to_string(), prefix_end(prefix))
    }
}

/// A key above every key that starts with `prefix`, and below all later ones.
pub fn prefix_end(prefix: &str) -> String {
    format!("{prefix}\x7f")
}

/// Why a call to a store or to storage failed.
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

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Full => Code::StorageFull.error(
                "The browser's storage quota is used up. Free some disk space or delete other indexers; \
                 indexing resumes when there is room.",
            ),
            StoreError::Replaced => {
                Code::WriterReplaced.error("Another worker has taken over this indexer's database. Reload the page.")
            }
            StoreError::Cleared => {
                Code::StorageFailed.error("The browser cleared this indexer's database. It will be synced again.")
            }
            StoreError::Failed(cause) => Code::StorageFailed
                .error(format!("The browser's storage failed ({cause}). It will be tried again."))
                .with_cause(&cause),
        }
    }
}

/// The name of an indexer's database, and of its writer's lock, is this followed by the indexer's id. It must never
/// change, since visitors' data is found by it.
pub const DATABASE_PREFIX: &str = "tabfold-1:";

/// The result of a call to a store or to storage, once it has one.
pub type Stored<T> = Pending<Result<T, StoreError>>;

/// One indexer's database, held as its only writer.
///
/// A call takes effect in the order in which it was made, whether or not its future is polled. A value that exists but
/// cannot be read comes back empty, which no checksum accepts.
pub trait Store {
    fn get(&self, key: &str) -> Stored<Option<Vec<u8>>>;
    /// The keys that start with `prefix` and their values, in key order.
    fn scan(&self, prefix: &str) -> Stored<Vec<(String, Vec<u8>)>>;
    /// The keys that `scan` would give, without their values.
    fn keys(&self, prefix: &str) -> Stored<Vec<String>>;
    /// Stores all of `writes`, in order, or none of them.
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
    /// The ids of the indexers that have a database.
    fn list(&self) -> Stored<Vec<String>>;
    /// The writer of the database, if it has one, finds it `Cleared`.
    fn delete(&self, id: &str) -> Stored<()>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_browser_reported_is_the_cause_of_the_error() {
        let error = Error::from(StoreError::Failed("UnknownError: disk".into()));
        assert_eq!(serde_json::to_value(error).unwrap()["cause"], "UnknownError: disk");
    }
}
