//! A transaction over both object stores of a database.
//!
//! A handler that never returns must not keep a transaction open, since that would shut out the next worker. So all the
//! requests of a transaction are made at once. In Chromium, `commit()` then lets it end with no more help from this
//! thread. In other browsers, handlers do not start until [`until_safe_to_hang`] has ended.

use super::exception::{Exception, IdbResult};
use crate::runtime::Signal;
use crate::web::js::property;
use indexed_db_futures::database::Database;
use indexed_db_futures::future::{BasicRequest, GetAllPrimitiveRequest};
use indexed_db_futures::internals::SystemRepr;
use indexed_db_futures::prelude::*;
use indexed_db_futures::transaction::{
    self, TransactionDurability, TransactionFinishKind, TransactionMode, TransactionOptions,
};
use indexed_db_futures::{KeyRange, object_store};
use std::cell::Cell;
use wasm_bindgen::prelude::*;

/// The object store of what the core writes.
const RECORDS: &str = "records";
/// The object store that says which worker may write.
const FENCE: &str = "fence";
pub const OBJECT_STORES: [&str; 2] = [RECORDS, FENCE];

/// One key, or a range of keys.
pub type Keys = KeyRange<JsValue>;

#[wasm_bindgen]
extern "C" {
    /// An `IDBTransaction`, for `commit`, which web-sys has marked as deprecated.
    type Committable;
    #[wasm_bindgen(catch, method)]
    fn commit(this: &Committable) -> Result<(), JsValue>;
}

thread_local! {
    /// True in Chromium, the only browser with `userAgentData`. WebKit waits for this thread even after `commit()`.
    /// Firefox does not, but then commits the rest of a transaction in which a request other than the last has failed,
    /// which would break both the fence and atomicity.
    static COMMITS_EXPLICITLY: bool = property(&property(&js_sys::global(), "navigator"), "userAgentData").is_object();
    static OPEN_TRANSACTIONS: Cell<u32> = const { Cell::new(0) };
    static TRANSACTION_ENDED: Signal = Signal::default();
}

/// Ends when no transaction depends on this thread. That stays true until the caller next waits.
pub async fn until_safe_to_hang() {
    let is_safe = || COMMITS_EXPLICITLY.with(bool::clone) || OPEN_TRANSACTIONS.get() == 0;
    TRANSACTION_ENDED.with(Signal::clone).until(|| is_safe().then_some(())).await
}

/// It is aborted if it is dropped before [`Self::finish`], so a request that throws leaves no half of a commit.
pub struct Transaction<'a>(transaction::Transaction<'a>);

impl<'a> Transaction<'a> {
    pub fn begin(database: &'a Database, mode: TransactionMode) -> IdbResult<Self> {
        // A power cut may lose the last commits, but each is lost whole, and all of it can be fetched again.
        let options = TransactionOptions::new().with_durability(TransactionDurability::Relaxed);
        let inner = database.transaction(OBJECT_STORES).with_mode(mode).with_options(options).build()?;
        // A raw call: the crate's own `onerror` throws if it is called twice, and an abort calls it for each request
        // that was still waiting. Only the crate's `commit` and `abort` need it, and neither is used here.
        inner.as_sys().set_onerror(None);
        OPEN_TRANSACTIONS.set(OPEN_TRANSACTIONS.get() + 1);
        Ok(Self(inner))
    }

    pub fn records(&self) -> IdbResult<ObjectStore<'_>> {
        Ok(ObjectStore(self.0.object_store(RECORDS)?))
    }

    pub fn fence(&self) -> IdbResult<ObjectStore<'_>> {
        Ok(ObjectStore(self.0.object_store(FENCE)?))
    }

    /// Ends when all the requests have taken effect, or with the reason why none has.
    pub async fn finish(self) -> IdbResult<()> {
        if COMMITS_EXPLICITLY.with(bool::clone) {
            // A raw call: the crate's `commit` uses up the transaction, and with it the reason for an abort, which is
            // the only sign of a full quota.
            self.0.as_sys().unchecked_ref::<Committable>().commit()?;
        }
        loop {
            let end = self.0.on_done()?.await;
            match (end, self.0.error()) {
                (TransactionFinishKind::Ok, _) => return Ok(()),
                (_, Some(reason)) => return Err(reason.into()),
                (TransactionFinishKind::Abort, None) => return Err(Exception::named(Exception::ABORTED)),
                // A request has failed. The transaction gets that error when it aborts, which comes next.
                (TransactionFinishKind::Err, None) => {}
            }
        }
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        OPEN_TRANSACTIONS.set(OPEN_TRANSACTIONS.get() - 1);
        TRANSACTION_ENDED.with(Signal::raise);
    }
}

/// An object store within a transaction. Each method makes its request at once.
///
/// A write has no result to wait for: if it fails, so does [`Transaction::finish`]. Keys and values are `JsValue`s,
/// because the crate would turn a `Vec<u8>` into an array of numbers.
pub struct ObjectStore<'a>(object_store::ObjectStore<'a>);

impl ObjectStore<'_> {
    /// Fails the transaction if the key has a value already.
    pub fn add(&self, key: &JsValue, value: &JsValue) -> IdbResult<()> {
        self.0.add(value).with_key(key).without_key_type().primitive()?;
        Ok(())
    }

    pub fn put(&self, key: &JsValue, value: &JsValue) -> IdbResult<()> {
        self.0.put(value).with_key(key).without_key_type().primitive()?;
        Ok(())
    }

    pub fn delete(&self, keys: Keys) -> IdbResult<()> {
        self.0.delete::<JsValue, _>(keys).primitive()?;
        Ok(())
    }

    pub fn clear(&self) -> IdbResult<()> {
        self.0.clear()?;
        Ok(())
    }

    pub fn get(&self, key: &str) -> IdbResult<BasicRequest<Option<JsValue>>> {
        Ok(self.0.get::<JsValue, JsValue, _>(Keys::Only(key.into())).primitive()?)
    }

    /// The keys in a range, in order.
    pub fn keys(&self, range: Keys) -> IdbResult<GetAllPrimitiveRequest<JsValue>> {
        Ok(self.0.get_all_keys().with_query::<JsValue, _>(range).primitive()?)
    }

    /// The values in a range, in the order of their keys.
    pub fn values(&self, range: Keys) -> IdbResult<GetAllPrimitiveRequest<JsValue>> {
        Ok(self.0.get_all().with_query::<JsValue, _>(range).primitive()?)
    }
}
