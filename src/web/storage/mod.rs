//! The origin's databases, in IndexedDB.

mod fence;
mod idb;
mod locks;
mod store;

use crate::runtime::Runtime;
use crate::store::{DATABASE_PREFIX, MemoryStorage, Storage, Store, StoreError, Stored};
use futures::channel::oneshot;
use futures::future::join;
use idb::{Attempt, Connection, Fault};
use locks::Lock;
use std::cell::RefCell;
use std::rc::Rc;
use store::{Backlog, IdbStore};
use web_sys::IdbFactory;

pub use idb::safe_to_hang;

/// IndexedDB waits for ever where another connection is in its way.
const PATIENCE_MS: f64 = 30_000.0;

/// Falls back on memory where the browser has no IndexedDB or Web Locks, or denies them.
#[derive(Clone)]
pub struct WebStorage {
    runtime: Rc<dyn Runtime>,
    memory: Rc<MemoryStorage>,
    opened: Rc<RefCell<Vec<Backlog>>>,
}

fn database_name(id: &str) -> String {
    [DATABASE_PREFIX, id].concat()
}

/// Shared by every worker that has the database open, a replaced one too until it notices.
fn connection_lock(name: &str) -> String {
    format!("open:{name}")
}

fn is_denied(error: &StoreError) -> bool {
    matches!(error, StoreError::Failed(cause) if cause.starts_with("SecurityError") || cause.starts_with("InvalidStateError"))
}

async fn visit(factory: &IdbFactory, name: &str) -> Attempt<Option<Connection>> {
    match Connection::open(factory, name, false, Box::new(drop)).await {
        Err(fault) if fault.name == Fault::GONE => Ok(None),
        opened => opened.map(Some),
    }
}

impl WebStorage {
    pub fn new(runtime: Rc<dyn Runtime>) -> Self {
        Self { runtime, memory: Rc::default(), opened: Rc::default() }
    }

    /// What this worker has already asked of a database comes before opening or deleting it.
    async fn drain(&self, name: &str) {
        self.opened.borrow_mut().retain(|backlog| !backlog.is_over());
        let backlogs: Vec<_> = self.opened.borrow().iter().filter_map(|backlog| backlog.drained(name)).collect();
        for drained in backlogs {
            let _empty = drained.await;
        }
    }

    /// `work` goes on when it is given up, so that a connection which opens late is still closed.
    fn patiently<T: 'static>(&self, work: Stored<T>) -> Stored<T> {
        let (answer, answered) = oneshot::channel();
        self.runtime.spawn(Box::pin(async move { drop(answer.send(work.await)) }));
        let runtime = self.runtime.clone();
        Box::pin(async move {
            let late = || Err(StoreError::Failed("IndexedDB does not answer; close this site's other tabs".into()));
            runtime.within(PATIENCE_MS, answered).await.and_then(Result::ok).unwrap_or_else(late)
        })
    }

    /// Whether a replaced worker has the database open still. It has hung, and would block a deletion for good, along
    /// with every later attempt to open the database.
    async fn is_pinned(&self, name: &str) -> bool {
        for _ in 0..4 {
            let held = locks::held().await;
            let holders = |lock: &str| held.iter().filter(|held| *held == lock).count();
            if holders(&connection_lock(name)) <= holders(name) {
                return false;
            }
            self.runtime.sleep(100.0).await;
        }
        true
    }
}

impl Storage for WebStorage {
    fn open(&self, id: &str) -> Stored<Rc<dyn Store>> {
        let (storage, id, name) = (self.clone(), id.to_string(), database_name(id));
        self.patiently(Box::pin(async move {
            storage.drain(&name).await;
            if let Some(factory) = idb::factory()
                && let (Some(writer), Some(open)) = join(Lock::steal(&name), Lock::share(&connection_lock(&name))).await
            {
                match IdbStore::open(factory, name, vec![writer, open]).await {
                    Err(error) if is_denied(&error) => {}
                    Err(error) => return Err(error),
                    Ok(store) => {
                        storage.opened.borrow_mut().push(store.backlog());
                        return Ok(Rc::new(store) as Rc<dyn Store>);
                    }
                }
            }
            storage.memory.open(&id).await
        }))
    }

    fn list(&self) -> Stored<Vec<String>> {
        let in_memory = self.memory.list();
        self.patiently(Box::pin(async move {
            let mut ids = in_memory.await?;
            let Some(factory) = idb::factory() else { return Ok(ids) };
            let names = match idb::database_names(&factory).await.map_err(StoreError::from) {
                Err(error) if is_denied(&error) => Vec::new(),
                names => names?,
            };
            for name in names {
                if let Some(id) = name.strip_prefix(&database_name(""))
                    && let Some(connection) = visit(&factory, &name).await?
                    && !fence::is_erased(&connection).await?
                {
                    ids.push(id.to_string());
                }
            }
            Ok(ids)
        }))
    }

    fn delete(&self, id: &str) -> Stored<()> {
        let (Some(factory), None) = (idb::factory(), self.memory.store(id)) else { return self.memory.delete(id) };
        let (storage, name) = (self.clone(), database_name(id));
        self.patiently(Box::pin(async move {
            storage.drain(&name).await;
            if !storage.is_pinned(&name).await {
                let request = factory.delete_database(&name).map_err(Fault::from)?;
                idb::result_of(&request).await?;
            } else if let Some(connection) = visit(&factory, &name).await? {
                fence::erase(&connection).await?;
            }
            Ok(())
        }))
    }
}
