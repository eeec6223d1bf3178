//! One database, held as its only writer.

use super::fence::Fence;
use super::idb::{Attempt, Connection, Fault, Transaction, result_of};
use super::locks::Lock;
use crate::runtime::{Pending, Signal};
use crate::store::{Store, StoreError, Stored, Write, prefix_end};
use futures::channel::oneshot;
use futures::future::{OptionFuture, join};
use gloo_timers::future::TimeoutFuture;
use js_sys::{Array, Uint8Array};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;
use web_sys::{IdbFactory, IdbKeyRange};

/// The wait before each new connection that one call may open.
const REOPEN_AFTER_MS: [u32; 3] = [0, 50, 250];

type Outcome<T> = Result<T, StoreError>;
type Records = Vec<(String, Vec<u8>)>;

pub struct IdbStore(Rc<Database>);

/// The calls of a store that may be gone.
pub struct Backlog(Weak<Database>);

impl Backlog {
    pub fn is_over(&self) -> bool {
        self.0.strong_count() == 0
    }

    /// Ends once the calls made so far have taken effect, if they are to this database.
    pub fn drained(&self, name: &str) -> Option<Stored<Records>> {
        Some(self.0.upgrade().filter(|database| database.name == name)?.queue(async { Ok(Records::new()) }))
    }
}

struct Database {
    factory: IdbFactory,
    name: String,
    connection: RefCell<Option<Rc<Connection>>>,
    fence: Cell<Option<Fence>>,
    locks: RefCell<Vec<Lock>>,
    /// Ends with the last call made. Calls run one at a time: that keeps their order across a new connection, and
    /// Safari can wedge a database whose worker ends while a read and a write overlap.
    last_call: Cell<Option<oneshot::Receiver<()>>>,
    loss: RefCell<Option<StoreError>>,
    on_loss: Signal,
}

enum Work {
    Read {
        range: JsValue,
        values: bool,
    },
    /// A key and its new value, or a key or range to delete.
    Commit(Vec<(JsValue, Option<Uint8Array>)>),
}

fn range(from: &str, to: &str) -> Option<JsValue> {
    // An empty range is an exception.
    IdbKeyRange::bound_with_lower_open_and_upper_open(&from.into(), &to.into(), false, true).ok().map(Into::into)
}

impl IdbStore {
    /// `locks` are held for as long as the database is; the loss of the first is the loss of the database.
    pub async fn open(factory: IdbFactory, name: String, locks: Vec<Lock>) -> Outcome<Self> {
        let stolen = locks[0].stolen();
        let database = Rc::new(Database {
            factory,
            name,
            connection: None.into(),
            fence: None.into(),
            locks: locks.into(),
            last_call: None.into(),
            loss: None.into(),
            on_loss: Signal::default(),
        });
        let weak = Rc::downgrade(&database);
        spawn_local(async move {
            if let (true, Some(database)) = (stolen.await, weak.upgrade()) {
                database.lose(StoreError::Replaced);
            }
        });
        match database.run(&Work::Commit(Vec::new())).await {
            // What is stored can be served, and deleted, from a full disk.
            Err(StoreError::Full) if database.fence.get().is_some() => Ok(Self(database)),
            claimed => claimed.map(|_| Self(database)),
        }
    }

    pub fn backlog(&self) -> Backlog {
        Backlog(Rc::downgrade(&self.0))
    }
}

impl Database {
    fn lose(&self, loss: StoreError) {
        self.loss.borrow_mut().get_or_insert(loss);
        self.release();
        self.on_loss.raise();
    }

    fn release(&self) {
        self.connection.take();
        self.locks.take();
    }

    fn usable(&self) -> Outcome<()> {
        match self.loss.borrow().clone() {
            Some(loss) => Err(loss),
            None if self.locks.borrow().is_empty() => Err(StoreError::Failed("the database was closed".into())),
            None => Ok(()),
        }
    }

    /// Runs `call` after all earlier ones, whether or not the result is awaited.
    fn queue<T: 'static>(&self, call: impl Future<Output = Outcome<T>> + 'static) -> Stored<T> {
        let (done, ended) = oneshot::channel::<()>();
        let (answer, answered) = oneshot::channel();
        let earlier = self.last_call.replace(Some(ended));
        let task: Pending<()> = Box::pin(async move {
            if let Some(earlier) = earlier {
                let _over = earlier.await;
            }
            let _unwanted = answer.send(call.await);
            drop(done);
        });
        spawn_local(task);
        Box::pin(async move { answered.await.unwrap_throw() })
    }

    fn run_queued(self: &Rc<Self>, work: Work) -> Stored<Records> {
        let database = self.clone();
        self.queue(async move { database.run(&work).await })
    }

    fn connection_ended(weak: Weak<Self>, deleted: bool) {
        // Not from inside the callback that the connection owns.
        spawn_local(async move {
            let Some(database) = weak.upgrade() else { return };
            if deleted {
                return database.lose(StoreError::Cleared);
            }
            // Opening it again at once is what tells an eviction from a hiccup.
            database.connection.take();
            drop(IdbStore(database).get(""));
        });
    }

    async fn connect(self: &Rc<Self>) -> Attempt<Rc<Connection>> {
        if let Some(connection) = self.connection.borrow().clone() {
            return Ok(connection);
        }
        let (weak, fence) = (Rc::downgrade(self), self.fence.get());
        let on_end = Box::new(move |deleted| Self::connection_ended(weak.clone(), deleted));
        let connection = Rc::new(Connection::open(&self.factory, &self.name, fence.is_none(), on_end).await?);
        match fence {
            Some(fence) => fence.check(&connection).await?,
            None => self.fence.set(Some(Fence::next(&connection).await?)),
        }
        if self.usable().is_ok() {
            self.connection.replace(Some(connection.clone()));
        }
        Ok(connection)
    }

    async fn attempt(self: &Rc<Self>, work: &Work) -> Attempt<Records> {
        let connection = self.connect().await?;
        match work {
            Work::Read { range, values } => read(&connection, range, *values).await,
            // The lock may have gone while the connection was opened.
            Work::Commit(_) if self.usable().is_err() => Err(Fault::named(Fault::FENCED)),
            Work::Commit(writes) => self.commit(&connection, writes).await.map(|()| Vec::new()),
        }
    }

    async fn commit(&self, connection: &Connection, writes: &[(JsValue, Option<Uint8Array>)]) -> Attempt<()> {
        let fence = self.fence.get().unwrap_throw();
        let guarded = async {
            let transaction = connection.begin(true)?;
            fence.guard(&transaction)?;
            write(transaction, writes).await
        };
        let only_deletes = !writes.is_empty() && writes.iter().all(|(_, value)| value.is_none());
        match guarded.await {
            Ok(()) => self.fence.set(Some(fence.committed())),
            Err(fault) if fault.name == Fault::FULL && only_deletes => {
                let transaction = connection.begin(true)?;
                fence.guard_by_reading(&transaction).await?;
                write(transaction, writes).await?;
            }
            Err(fault) => return Err(fault),
        }
        Ok(())
    }

    /// Any failure with no better explanation may be a lost connection. All work can safely be done twice.
    async fn run(self: &Rc<Self>, work: &Work) -> Outcome<Records> {
        let mut waits = REOPEN_AFTER_MS.into_iter();
        loop {
            self.usable()?;
            let fault = match self.attempt(work).await {
                Ok(records) => return Ok(records),
                Err(fault) => fault,
            };
            let unreadable = fault.name == "NotReadableError";
            match (StoreError::from(fault), waits.next()) {
                (StoreError::Failed(_), Some(wait)) if !unreadable => {
                    self.connection.take();
                    TimeoutFuture::new(wait).await;
                }
                (loss @ (StoreError::Replaced | StoreError::Cleared), _) => self.lose(loss),
                (error, _) => return Err(error),
            }
        }
    }

    /// Browsers keep large values in files, which disk cleaners delete. One such value fails the read of its whole range.
    async fn read(self: Rc<Self>, range: JsValue) -> Outcome<Records> {
        match self.run(&Work::Read { range: range.clone(), values: true }).await {
            Err(StoreError::Failed(_)) => {}
            outcome => return outcome,
        }
        let mut records = self.run(&Work::Read { range, values: false }).await?;
        for (key, value) in &mut records {
            match self.run(&Work::Read { range: key.as_str().into(), values: true }).await {
                Ok(mut found) => *value = found.pop().unwrap_or_default().1,
                Err(StoreError::Failed(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(records)
    }
}

async fn read(connection: &Connection, range: &JsValue, with_values: bool) -> Attempt<Records> {
    let transaction = connection.begin(false)?;
    let keys = transaction.records.get_all_keys_with_key(range)?;
    let values = with_values.then(|| transaction.records.get_all_with_key(range)).transpose()?;
    // Chromium completes a committed transaction before it has loaded the values that it keeps in files.
    let (finished, values) = join(transaction.finish(), OptionFuture::from(values.as_ref().map(result_of))).await;
    finished?;
    let list = |result: JsValue| result.dyn_into::<Array>().map_err(|_| Fault::named("NotReadableError"));
    let values = values.map_or_else(|| Ok(Array::new()), |values| list(values?))?;
    let bytes = |index| values.get(index).dyn_ref::<Uint8Array>().map(Uint8Array::to_vec).unwrap_or_default();
    Ok(list(keys.result()?)?
        .iter()
        .zip(0..)
        .filter_map(|(key, index)| Some((key.as_string()?, bytes(index))))
        .collect())
}

async fn write(transaction: Transaction, writes: &[(JsValue, Option<Uint8Array>)]) -> Attempt<()> {
    for (key, value) in writes {
        match value {
            Some(value) => transaction.records.put_with_key(value, key)?,
            None => transaction.records.delete(key)?,
        };
    }
    transaction.finish().await
}

impl Store for IdbStore {
    fn get(&self, key: &str) -> Stored<Option<Vec<u8>>> {
        let found = self.0.queue(self.0.clone().read(key.into()));
        Box::pin(async move { Ok(found.await?.pop().map(|(_, value)| value)) })
    }

    fn scan(&self, prefix: &str) -> Stored<Records> {
        self.0.queue(self.0.clone().read(range(prefix, &prefix_end(prefix)).unwrap_throw()))
    }

    fn keys(&self, prefix: &str) -> Stored<Vec<String>> {
        let work = Work::Read { range: range(prefix, &prefix_end(prefix)).unwrap_throw(), values: false };
        let found = self.0.run_queued(work);
        Box::pin(async move { Ok(found.await?.into_iter().map(|(key, _)| key).collect()) })
    }

    fn commit(&self, writes: &[Write]) -> Stored<()> {
        let writes = writes.iter().filter_map(|write| match write {
            Write::Put(key, value) => Some((key.into(), Some(Uint8Array::from(&value[..])))),
            Write::Delete(key) => Some((key.into(), None)),
            Write::DeleteRange(from, to) => Some((range(from, to)?, None)),
        });
        let committed = self.0.run_queued(Work::Commit(writes.collect()));
        Box::pin(async move { committed.await.map(drop) })
    }

    fn lost(&self) -> Pending<StoreError> {
        let database = self.0.clone();
        Box::pin(async move { database.on_loss.until(|| database.loss.borrow().clone()).await })
    }

    fn durable(&self) -> bool {
        true
    }

    fn close(&self) {
        let database = self.0.clone();
        drop(self.0.queue(async move {
            database.release();
            Ok(Records::new())
        }));
    }
}
