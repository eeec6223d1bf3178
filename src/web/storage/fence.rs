//! Keeps a replaced writer from writing.
//!
//! Writers are numbered. Each leaves a tombstone under the number of the one before, and each commit begins by adding
//! a record under its own writer's number. On a tombstone that fails, and the database aborts the transaction by itself,
//! where reading a token and comparing it would need a callback.

use super::idb::{Attempt, Connection, Fault, Transaction, result_of};
use js_sys::Math;
use wasm_bindgen::JsValue;
use web_sys::IdbKeyRange;

/// Holds the number of the present writer.
const WRITER: &str = "writer";
/// Marks a database that could only be emptied, not deleted.
const ERASED: &str = "erased";
/// A writer would have to sleep through this many successors, and miss the loss of its lock too.
const TOMBSTONES: f64 = 256.0;

#[derive(Clone, Copy)]
pub struct Fence {
    number: f64,
    /// The writer that was there. None for a new database.
    previous: Option<f64>,
    /// False only while a full disk has refused the claim, which then goes with each commit.
    claimed: bool,
}

async fn read(connection: &Connection, key: &str) -> Attempt<JsValue> {
    let transaction = connection.begin(false)?;
    let request = transaction.fence.get(&key.into())?;
    transaction.finish().await?;
    Ok(request.result()?)
}

pub async fn is_erased(connection: &Connection) -> Attempt<bool> {
    Ok(read(connection, ERASED).await?.is_truthy())
}

impl Fence {
    /// The fence of the writer after the present one. It counts once a transaction that it guards is committed.
    pub async fn next(connection: &Connection) -> Attempt<Self> {
        let previous = read(connection, WRITER).await?.as_f64();
        // A random start keeps the writers of a deleted database apart from those of its namesake.
        let number = previous.map_or_else(|| (Math::random() * (1u64 << 48) as f64).floor(), |number| number + 1.0);
        Ok(Self { number, previous, claimed: false })
    }

    pub fn committed(self) -> Self {
        Self { claimed: true, ..self }
    }

    /// Makes the transaction fail if another writer has come since.
    pub fn guard(&self, transaction: &Transaction) -> Attempt<()> {
        let (fence, own) = (&transaction.fence, JsValue::from(self.number));
        if self.claimed {
            fence.add_with_key(&JsValue::TRUE, &own)?;
            fence.delete(&own)?;
            return Ok(());
        }
        match self.previous {
            Some(previous) => {
                fence.add_with_key(&JsValue::TRUE, &previous.into())?;
                fence.put_with_key(&own, &WRITER.into())?;
                fence.delete(&IdbKeyRange::upper_bound(&(previous - TOMBSTONES).into())?.into())?;
                fence.delete(&ERASED.into())?
            }
            None => fence.add_with_key(&own, &WRITER.into())?,
        };
        Ok(())
    }

    /// As `guard`, but it writes nothing: for deleting when the disk has no room even for a fence.
    pub async fn guard_by_reading(&self, transaction: &Transaction) -> Attempt<()> {
        self.accept(result_of(&transaction.fence.get(&WRITER.into())?).await?)
    }

    /// For a connection that was opened again.
    pub async fn check(&self, connection: &Connection) -> Attempt<()> {
        self.accept(read(connection, WRITER).await?)
    }

    fn accept(&self, writer: JsValue) -> Attempt<()> {
        // A claim can have gone through although its connection was lost.
        let own = writer.as_f64() == Some(self.number) || (!self.claimed && writer.as_f64() == self.previous);
        if own { Ok(()) } else { Err(Fault::named(Fault::FENCED)) }
    }
}

/// Empties a database, and fences off its writer.
pub async fn erase(connection: &Connection) -> Attempt<()> {
    let fence = Fence::next(connection).await?;
    let transaction = connection.begin(true)?;
    fence.guard(&transaction)?;
    transaction.records.clear()?;
    transaction.fence.put_with_key(&JsValue::TRUE, &ERASED.into())?;
    transaction.finish().await
}
