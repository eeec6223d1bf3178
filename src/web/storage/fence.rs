//! Keeps a writer that has been replaced from writing.
//!
//! Writers are numbered. A new writer *claims* the database by leaving a tombstone under the number of the one before.
//! Each commit begins by adding a record under its own writer's number, and deleting it again. If a tombstone is there,
//! the `add` fails and IndexedDB aborts the transaction by itself. Reading a token and comparing it would instead need
//! this thread in the middle of every transaction.

use super::connection::Connection;
use super::exception::{Exception, IdbResult};
use super::transaction::{Keys, Transaction};
use js_sys::Math;
use wasm_bindgen::JsValue;

/// The key of the present writer's number.
const WRITER: &str = "writer";
/// The key that marks a database which could only be emptied, and not deleted.
const ERASED: &str = "erased";
/// How many tombstones are kept. To outlive its own, a writer would have to sleep through this many later writers, and
/// miss the loss of its lock too.
const TOMBSTONES: f64 = 256.0;
/// The first writer's number is random and below this, which leaves a float room to count on exactly.
const FIRST_NUMBER_BOUND: f64 = (1u64 << 48) as f64;

/// One writer's right to write.
#[derive(Clone, Copy)]
pub struct Fence {
    number: f64,
    /// The number of the writer before. `None` for a new database.
    previous: Option<f64>,
    /// False until the claim has been committed. While a full disk refuses it, it goes with each commit.
    is_claimed: bool,
}

impl Fence {
    /// The fence of the writer after the present one. It takes effect with the first transaction that it guards.
    pub async fn next(connection: &Connection) -> IdbResult<Self> {
        let previous = read(connection, WRITER).await?.as_f64();
        let number = match previous {
            Some(previous) => previous + 1.0,
            // A random start keeps the writers of a deleted database apart from those of a new one of the same name.
            None => (Math::random() * FIRST_NUMBER_BOUND).floor(),
        };
        Ok(Self { number, previous, is_claimed: false })
    }

    /// This fence, after a transaction that it guards has been committed.
    pub fn claimed(self) -> Self {
        Self { is_claimed: true, ..self }
    }

    /// Makes the transaction fail if another writer has come since.
    pub fn guard(&self, transaction: &Transaction) -> IdbResult<()> {
        let (fence, own) = (transaction.fence()?, JsValue::from(self.number));
        if self.is_claimed {
            fence.add(&own, &JsValue::TRUE)?;
            return fence.delete(Keys::Only(own));
        }
        // The claim starts with an `add` too, so of two writers that claim the same number, only one succeeds.
        let Some(previous) = self.previous else { return fence.add(&WRITER.into(), &own) };
        fence.add(&previous.into(), &JsValue::TRUE)?;
        fence.put(&WRITER.into(), &own)?;
        fence.delete((..=JsValue::from(previous - TOMBSTONES)).into())?;
        fence.delete(Keys::Only(ERASED.into()))
    }

    /// As `guard`, but it writes nothing. This is for deleting records when the disk has no room even for the fence.
    pub async fn guard_by_reading(&self, transaction: &Transaction<'_>) -> IdbResult<()> {
        let writer = transaction.fence()?.get(WRITER)?.await?;
        self.check_writer(writer.unwrap_or_default().as_f64())
    }

    /// Fails if another writer has come while the connection was closed.
    pub async fn check(&self, connection: &Connection) -> IdbResult<()> {
        self.check_writer(read(connection, WRITER).await?.as_f64())
    }

    fn check_writer(&self, stored: Option<f64>) -> IdbResult<()> {
        // This may be so with no claim known, since a claim can go through although its connection is lost.
        let is_own = stored == Some(self.number);
        let awaits_claim = !self.is_claimed && stored == self.previous;
        if is_own || awaits_claim { Ok(()) } else { Err(Exception::named(Exception::FENCED)) }
    }
}

/// A value of the fence's object store, or `undefined`.
async fn read(connection: &Connection, key: &str) -> IdbResult<JsValue> {
    let transaction = connection.begin_read()?;
    let value = transaction.fence()?.get(key)?;
    transaction.finish().await?;
    Ok(value.await?.unwrap_or_default())
}

/// Empties a database, and shuts out its writer.
pub async fn erase(connection: &Connection) -> IdbResult<()> {
    let fence = Fence::next(connection).await?;
    let transaction = connection.begin_write()?;
    fence.guard(&transaction)?;
    transaction.records()?.clear()?;
    transaction.fence()?.put(&ERASED.into(), &JsValue::TRUE)?;
    transaction.finish().await
}

/// Whether the database was emptied by [`erase`], and has had no writer since.
pub async fn is_erased(connection: &Connection) -> IdbResult<bool> {
    Ok(read(connection, ERASED).await?.is_truthy())
}
