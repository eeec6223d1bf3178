//! This worker as the only writer of one database: its locks, its fence, and a connection that is opened again if lost.

use super::connection::{Connection, ConnectionEnd, IfMissing};
use super::exception::{Exception, IdbResult};
use super::fence::Fence;
use super::locks::Lock;
use super::records::{self, JsWrite, Parts, Records, one_key};
use super::transaction::Keys;
use crate::runtime::{Pending, Signal};
use crate::store::{StoreError, Stored};
use futures::channel::oneshot;
use gloo_timers::future::TimeoutFuture;
use indexed_db_futures::factory::DBFactory;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use wasm_bindgen::UnwrapThrowExt;
use wasm_bindgen_futures::spawn_local;

/// The wait before each new connection that one call may open.
const REOPEN_AFTER_MS: [u32; 3] = [0, 50, 250];

/// The Web Locks that are held for as long as a database is.
pub struct Locks {
    /// The next writer steals this one.
    pub writer: Lock,
    /// Shows other workers that this one has the database open.
    pub _connection: Lock,
}

pub struct Writer {
    factory: DBFactory,
    name: String,
    /// `None` while it has to be opened.
    connection: RefCell<Option<Rc<Connection>>>,
    /// `None` until the first connection has been opened.
    fence: Cell<Option<Fence>>,
    /// `None` once the database is closed or lost.
    locks: RefCell<Option<Locks>>,
    /// Ends with the last call in the queue.
    last_call: Cell<Option<oneshot::Receiver<()>>>,
    /// `Replaced` or `Cleared`, once the database is lost for good.
    lost: RefCell<Option<StoreError>>,
    on_lost: Signal,
}

/// What one transaction does. Each can safely be done twice.
enum Operation {
    Read(Keys, Parts),
    Commit(Vec<JsWrite>),
}

impl Writer {
    /// Opens the database, creating it if need be, and shuts out the writer before.
    pub async fn open(factory: DBFactory, name: String, locks: Locks) -> Result<Rc<Self>, StoreError> {
        let is_stolen = locks.writer.is_stolen();
        let writer = Rc::new(Self {
            factory,
            name,
            connection: None.into(),
            fence: None.into(),
            locks: Some(locks).into(),
            last_call: None.into(),
            lost: None.into(),
            on_lost: Signal::default(),
        });
        let weak = Rc::downgrade(&writer);
        spawn_local(async move {
            if is_stolen.await
                && let Some(writer) = weak.upgrade()
            {
                writer.lose(StoreError::Replaced);
            }
        });
        // An empty commit carries the fence's claim.
        match writer.run(&Operation::Commit(Vec::new())).await {
            Ok(_) => Ok(writer),
            // What is stored can be served, and deleted, from a full disk.
            Err(StoreError::Full) if writer.fence.get().is_some() => Ok(writer),
            Err(error) => Err(error),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A value that cannot be read comes back empty.
    pub fn read(self: &Rc<Self>, range: Keys) -> Stored<Records> {
        self.queue(Box::pin(self.clone().read_what_is_readable(range)))
    }

    /// Gives records with empty values.
    pub fn keys(self: &Rc<Self>, range: Keys) -> Stored<Records> {
        self.queue_operation(Operation::Read(range, Parts::KeysOnly))
    }

    /// Gives no records.
    pub fn commit(self: &Rc<Self>, writes: Vec<JsWrite>) -> Stored<Records> {
        self.queue_operation(Operation::Commit(writes))
    }

    /// Gives up the database, once the calls made so far have taken effect.
    pub fn close(self: &Rc<Self>) {
        let writer = self.clone();
        drop(self.queue(Box::pin(async move {
            writer.release();
            Ok(Records::new())
        })));
    }

    /// Ends once the calls made so far have taken effect.
    pub fn drained(&self) -> Stored<Records> {
        self.queue(Box::pin(async { Ok(Records::new()) }))
    }

    /// Ends, with `Replaced` or `Cleared`, once the database is lost.
    pub async fn lost(self: Rc<Self>) -> StoreError {
        self.on_lost.until(|| self.lost.borrow().clone()).await
    }

    /// Runs `call` after all earlier ones, whether or not its result is awaited.
    ///
    /// Running calls one at a time keeps their order across a new connection. Also, Safari can block a database for
    /// good if its worker ends while a read and a write overlap. Every call gives `Records`, so that the download has
    /// this code only once.
    fn queue(&self, call: Stored<Records>) -> Stored<Records> {
        let (finished, on_finished) = oneshot::channel::<()>();
        let (result, on_result) = oneshot::channel();
        let earlier = self.last_call.replace(Some(on_finished));
        let task: Pending<()> = Box::pin(async move {
            if let Some(earlier) = earlier {
                let _ended = earlier.await;
            }
            let _unwanted = result.send(call.await);
            drop(finished);
        });
        spawn_local(task);
        Box::pin(async move { on_result.await.unwrap_throw() })
    }

    fn queue_operation(self: &Rc<Self>, operation: Operation) -> Stored<Records> {
        let writer = self.clone();
        self.queue(Box::pin(async move { writer.run(&operation).await }))
    }

    /// Browsers keep large values in files, which disk cleaners delete. One such value fails the read of its whole
    /// range, so a range that fails is read again a record at a time.
    async fn read_what_is_readable(self: Rc<Self>, range: Keys) -> Result<Records, StoreError> {
        match self.run(&Operation::Read(range.clone(), Parts::KeysAndValues)).await {
            Err(StoreError::Failed(_)) => {}
            result => return result,
        }
        let mut records = self.run(&Operation::Read(range, Parts::KeysOnly)).await?;
        for (key, value) in &mut records {
            match self.run(&Operation::Read(one_key(key), Parts::KeysAndValues)).await {
                Ok(mut found) => (_, *value) = found.pop().unwrap_or_default(),
                Err(StoreError::Failed(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(records)
    }

    /// A failure with no better explanation may be a lost connection, so the operation is tried again on a new one.
    async fn run(self: &Rc<Self>, operation: &Operation) -> Result<Records, StoreError> {
        let mut waits = REOPEN_AFTER_MS.into_iter();
        loop {
            self.check_held()?;
            let exception = match self.try_once(operation).await {
                Ok(records) => return Ok(records),
                Err(exception) => exception,
            };
            let is_unreadable = exception.is(Exception::UNREADABLE);
            match (StoreError::from(exception), waits.next()) {
                (StoreError::Failed(_), Some(wait)) if !is_unreadable => {
                    self.connection.take();
                    TimeoutFuture::new(wait).await;
                }
                // `check_held` then gives the first reason for which the database was lost.
                (error @ (StoreError::Replaced | StoreError::Cleared), _) => self.lose(error),
                (error, _) => return Err(error),
            }
        }
    }

    async fn try_once(self: &Rc<Self>, operation: &Operation) -> IdbResult<Records> {
        let connection = self.connect().await?;
        match operation {
            Operation::Read(range, parts) => records::read(&connection, range, *parts).await,
            // The lock may have been stolen while the connection was opened.
            Operation::Commit(_) if self.check_held().is_err() => Err(Exception::named(Exception::FENCED)),
            Operation::Commit(writes) => self.write_behind_fence(&connection, writes).await.map(|()| Records::new()),
        }
    }

    async fn write_behind_fence(&self, connection: &Connection, writes: &[JsWrite]) -> IdbResult<()> {
        let fence = self.fence.get().unwrap_throw();
        let guarded = async {
            let transaction = connection.begin_write()?;
            fence.guard(&transaction)?;
            records::write(transaction, writes).await
        };
        let only_deletes = !writes.is_empty() && writes.iter().all(|write| matches!(write, JsWrite::Delete(_)));
        match guarded.await {
            Ok(()) => self.fence.set(Some(fence.claimed())),
            // Deleting is how room is made, so it has to work where even the fence's own record is refused.
            Err(exception) if exception.is(Exception::QUOTA_EXCEEDED) && only_deletes => {
                let transaction = connection.begin_write()?;
                fence.guard_by_reading(&transaction).await?;
                records::write(transaction, writes).await?;
            }
            Err(exception) => return Err(exception),
        }
        Ok(())
    }

    async fn connect(self: &Rc<Self>) -> IdbResult<Rc<Connection>> {
        if let Some(connection) = self.connection.borrow().clone() {
            return Ok(connection);
        }
        let (weak, fence) = (Rc::downgrade(self), self.fence.get());
        // A database that was there and is gone has been cleared, which the core must hear of.
        let if_missing = if fence.is_some() { IfMissing::Fail } else { IfMissing::Create };
        let on_end = Box::new(move |end| Self::on_connection_end(&weak, end));
        let connection = Rc::new(Connection::open(&self.factory, &self.name, if_missing, on_end).await?);
        match fence {
            Some(fence) => fence.check(&connection).await?,
            None => self.fence.set(Some(Fence::next(&connection).await?)),
        }
        if self.check_held().is_ok() {
            self.connection.replace(Some(connection.clone()));
        }
        Ok(connection)
    }

    fn on_connection_end(writer: &Weak<Self>, end: ConnectionEnd) {
        let Some(writer) = writer.upgrade() else { return };
        match end {
            ConnectionEnd::Deleted => writer.lose(StoreError::Cleared),
            ConnectionEnd::ClosedByBrowser => {
                // Any read opens the database again, and so finds out at once whether it was evicted.
                writer.connection.take();
                drop(writer.read(one_key("")));
            }
        }
    }

    /// Fails if the database has been closed or lost.
    fn check_held(&self) -> Result<(), StoreError> {
        match self.lost.borrow().clone() {
            Some(error) => Err(error),
            None if self.locks.borrow().is_none() => Err(StoreError::Failed("the database was closed".into())),
            None => Ok(()),
        }
    }

    fn lose(&self, error: StoreError) {
        self.lost.borrow_mut().get_or_insert(error);
        self.release();
        self.on_lost.raise();
    }

    fn release(&self) {
        self.connection.take();
        self.locks.take();
    }
}
