//! IndexedDB as futures.
//!
//! A handler that never returns must not keep a transaction open, which would shut out the next worker. So a
//! transaction is made and filled in one go, and its results are read once it is over. In Chromium `commit()` then lets
//! it end with no more from this thread. Elsewhere handlers wait for [`safe_to_hang`].

use crate::runtime::Signal;
use crate::store::StoreError;
use crate::web::{object, property};
use js_sys::{Array, Function, Promise};
use std::cell::Cell;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{IdbDatabase, IdbFactory, IdbObjectStore, IdbOpenDbRequest, IdbRequest, IdbTransaction};

/// The object store of what the core writes.
const RECORDS: &str = "records";
/// The object store that says who may write.
const FENCE: &str = "fence";

// What web-sys has only as unstable or deprecated.
#[wasm_bindgen]
extern "C" {
    type Extended;
    #[wasm_bindgen(catch, method)]
    fn transaction(this: &Extended, stores: &Array, mode: &str, options: &JsValue) -> Result<IdbTransaction, JsValue>;
    #[wasm_bindgen(catch, method)]
    fn commit(this: &Extended) -> Result<(), JsValue>;
    #[wasm_bindgen(catch, method)]
    fn databases(this: &Extended) -> Result<Promise, JsValue>;
}

thread_local! {
    /// WebKit waits for this thread even after `commit()`. Firefox does not, but then commits the rest of a transaction
    /// in which a request other than the last has failed, which would break both the fence and atomicity.
    static COMMITS_ALONE: bool = property(&property(&js_sys::global(), "navigator"), "userAgentData").is_object();
    static OPEN_TRANSACTIONS: Cell<u32> = const { Cell::new(0) };
    static ON_END: Signal = Signal::default();
}

/// Ends when no transaction depends on this thread. That holds until the caller next waits.
pub async fn safe_to_hang() {
    let safe = || (COMMITS_ALONE.with(bool::clone) || OPEN_TRANSACTIONS.get() == 0).then_some(());
    ON_END.with(Signal::clone).until(safe).await
}

/// An exception, by its name and message.
pub struct Fault {
    pub name: String,
    message: String,
}

pub type Attempt<T> = Result<T, Fault>;

impl From<JsValue> for Fault {
    fn from(thrown: JsValue) -> Self {
        let text = |name| property(&thrown, name).as_string().unwrap_or_default();
        Self { name: text("name"), message: text("message") }
    }
}

impl Fault {
    pub const FULL: &str = "QuotaExceededError";
    /// An `add` met its key.
    pub const FENCED: &str = "ConstraintError";
    /// The database that was to be opened again does not exist.
    pub const GONE: &str = "Gone";

    pub fn named(name: &str) -> Self {
        Self { name: name.to_string(), message: String::new() }
    }
}

impl From<Fault> for StoreError {
    fn from(fault: Fault) -> Self {
        match fault.name.as_str() {
            Fault::FULL => Self::Full,
            Fault::FENCED => Self::Replaced,
            Fault::GONE => Self::Cleared,
            name => Self::Failed(format!("{name}: {}", fault.message)),
        }
    }
}

/// Ends at whichever of the two callbacks that `listen` hands out is called first: true for the first of them.
fn either(mut listen: impl FnMut(Option<&Function>, Option<&Function>)) -> impl Future<Output = bool> + 'static {
    let heard = JsFuture::from(Promise::new(&mut |first, second| listen(Some(&first), Some(&second))));
    async move { heard.await.is_ok() }
}

pub async fn result_of(request: &IdbRequest) -> Attempt<JsValue> {
    let succeeded = either(|success, error| {
        request.set_onsuccess(success);
        request.set_onerror(error);
    });
    if succeeded.await { Ok(request.result()?) } else { Err(property(request, "error").into()) }
}

/// None where there is no IndexedDB.
pub fn factory() -> Option<IdbFactory> {
    Some(property(&js_sys::global(), "indexedDB")).filter(JsValue::is_object).map(JsCast::unchecked_into)
}

pub async fn database_names(factory: &IdbFactory) -> Attempt<Vec<String>> {
    let found: Array = JsFuture::from(factory.unchecked_ref::<Extended>().databases()?).await?.unchecked_into();
    Ok(found.iter().filter_map(|database| property(&database, "name").as_string()).collect())
}

/// Closed when dropped, once its transactions are over.
pub struct Connection {
    database: IdbDatabase,
    _on_end: Closure<dyn FnMut(JsValue)>,
}

impl Connection {
    /// `on_end` hears of the browser's closing it (false), and of a request to delete the database (true).
    pub async fn open(factory: &IdbFactory, name: &str, create: bool, on_end: Box<dyn Fn(bool)>) -> Attempt<Self> {
        let request: IdbOpenDbRequest = factory.open(name)?;
        let upgrading = request.clone();
        let on_upgrade = Closure::<dyn FnMut() -> Result<(), JsValue>>::new(move || {
            if !create {
                return upgrading.transaction().unwrap_throw().abort();
            }
            let database: IdbDatabase = upgrading.result()?.unchecked_into();
            [RECORDS, FENCE].iter().try_for_each(|store| database.create_object_store(store).map(drop))
        });
        request.set_onupgradeneeded(Some(on_upgrade.as_ref().unchecked_ref()));
        let database: IdbDatabase = match result_of(&request).await {
            Err(fault) if !create && fault.name == "AbortError" => return Err(Fault::named(Fault::GONE)),
            opened => opened?.unchecked_into(),
        };
        let closing = database.clone();
        let on_end = Closure::<dyn FnMut(JsValue)>::new(move |event: JsValue| {
            closing.close();
            on_end(property(&event, "type") == "versionchange");
        });
        database.set_onversionchange(Some(on_end.as_ref().unchecked_ref()));
        database.set_onclose(Some(on_end.as_ref().unchecked_ref()));
        Ok(Self { database, _on_end: on_end })
    }

    pub fn begin(&self, writing: bool) -> Attempt<Transaction> {
        let stores = Array::of2(&RECORDS.into(), &FENCE.into());
        let mode = if writing { "readwrite" } else { "readonly" };
        // A power cut may lose the last commits, but each whole, and all of it can be fetched again.
        let options = object("durability", "relaxed".into());
        let inner = self.database.unchecked_ref::<Extended>().transaction(&stores, mode, &options)?;
        let (records, fence) = (inner.object_store(RECORDS)?, inner.object_store(FENCE)?);
        OPEN_TRANSACTIONS.set(OPEN_TRANSACTIONS.get() + 1);
        Ok(Transaction { records, fence, inner: Some(inner) })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.database.set_onversionchange(None);
        self.database.set_onclose(None);
        self.database.close();
    }
}

/// Aborted if it is dropped before `finish`, so that a request which throws leaves no half of a commit.
pub struct Transaction {
    pub records: IdbObjectStore,
    pub fence: IdbObjectStore,
    inner: Option<IdbTransaction>,
}

impl Transaction {
    /// After this, the `result` of each request can be read.
    pub async fn finish(mut self) -> Attempt<()> {
        let inner = self.inner.take().unwrap_throw();
        let completed = either(|complete, abort| {
            inner.set_oncomplete(complete);
            inner.set_onabort(abort);
        });
        if COMMITS_ALONE.with(bool::clone) {
            inner.unchecked_ref::<Extended>().commit()?;
        }
        if completed.await { Ok(()) } else { Err(property(&inner, "error").into()) }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if let Some(inner) = &self.inner {
            let _already_over = inner.abort();
        }
        OPEN_TRANSACTIONS.set(OPEN_TRANSACTIONS.get() - 1);
        ON_END.with(Signal::raise);
    }
}
