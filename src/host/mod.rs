//! Any number of indexers behind any number of ports. It is the same in every kind of worker, and in Node.

mod connect;
mod formats;
mod identity;
mod wallet;

use crate::error::{Code, Result};
use crate::fold::Loader;
use crate::generation::Processor;
use crate::hub::Port;
use crate::indexer::{Indexer, Session};
use crate::protocol::{HostKind, Request};
use crate::rpc::Network;
use crate::runtime::{Lock, Runtime};
use crate::store::Storage;
use crate::value::json;
use foldhash::HashMap;
use identity::Identity;
use serde_json::Value;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

pub struct Platform {
    pub runtime: Rc<dyn Runtime>,
    pub storage: Rc<dyn Storage>,
    pub network: Rc<dyn Network>,
    pub loader: Rc<dyn Loader>,
    pub kind: HostKind,
}

pub struct Host {
    platform: Platform,
    connections: RefCell<HashMap<u32, Rc<Connection>>>,
    connections_made: Cell<u32>,
    indexers: RefCell<Vec<Rc<Indexer>>>,
    /// Those that attached tabs hold, with their params, so that a further tab runs no module.
    processors: RefCell<Vec<(Option<Value>, Weak<Processor>)>>,
    /// By indexer id: one opening or deletion at a time.
    doors: RefCell<Vec<(String, Weak<Lock>)>>,
}

struct Connection {
    id: u32,
    port: Rc<Port>,
    wallets: Rc<wallet::Wallets>,
    stage: RefCell<Stage>,
}

enum Stage {
    New,
    /// With the requests that have come meanwhile.
    Connecting(Vec<(u32, Request)>),
    Attached(Rc<Indexer>, Rc<Session>),
    Closed,
}

impl Host {
    pub fn new(platform: Platform) -> Rc<Self> {
        Rc::new(Self {
            platform,
            connections: RefCell::default(),
            connections_made: Cell::new(0),
            indexers: RefCell::default(),
            processors: RefCell::default(),
            doors: RefCell::default(),
        })
    }

    /// Begins a session. `post` sends a frame to the tab, and must not call the host before it returns.
    pub fn open(self: &Rc<Self>, post: Box<dyn Fn(&str)>) -> u32 {
        let (id, port) = (self.connections_made.get() + 1, Port::new(post));
        self.connections_made.set(id);
        let wallets = wallet::Wallets::new(port.clone());
        self.connections
            .borrow_mut()
            .insert(id, Rc::new(Connection { id, port, wallets, stage: RefCell::new(Stage::New) }));
        id
    }

    pub fn receive(self: &Rc<Self>, session: u32, request: Vec<u8>) {
        let Some(connection) = self.connections.borrow().get(&session).cloned() else { return };
        match Request::parse(request) {
            (id, Ok(request)) => self.dispatch(&connection, id, request),
            (id, Err(error)) => connection.port.reply(id, Err(error)),
        }
    }

    pub fn close(self: &Rc<Self>, session: u32) {
        let Some(connection) = self.connections.borrow_mut().remove(&session) else { return };
        connection.wallets.withdraw();
        if let Stage::Attached(indexer, session) = connection.stage.replace(Stage::Closed) {
            indexer.detach(&session);
        }
    }

    fn dispatch(self: &Rc<Self>, connection: &Rc<Connection>, id: u32, request: Request) {
        let (host, port, runtime) = (self.clone(), connection.port.clone(), &self.platform.runtime);
        let mut stage = connection.stage.borrow_mut();
        match (request, &mut *stage) {
            (Request::WalletReply { call, response }, _) => connection.wallets.answer(call, response),
            (request, Stage::Connecting(waiting)) => waiting.push((id, request)),
            (Request::Connect { options }, Stage::New) => {
                *stage = Stage::Connecting(Vec::new());
                runtime.spawn(Box::pin(host.connect(connection.clone(), id, *options)));
            }
            (Request::ListIndexers, _) => runtime.spawn(Box::pin(async move { port.reply(id, host.list().await) })),
            (Request::DeleteIndexer { indexer }, _) => runtime.spawn(Box::pin(host.delete(indexer, port, id))),
            (Request::Destroy, Stage::Attached(indexer, _)) => {
                runtime.spawn(Box::pin(host.delete(indexer.id.clone(), port, id)))
            }
            (request, Stage::Attached(indexer, session)) => match indexer.ended() {
                Some(cause) => port.reply(id, Err(cause)),
                None => indexer.handle(session, id, request),
            },
            (_, Stage::New | Stage::Closed) => {
                port.reply(id, Err(Code::Closed.error("This connection is not attached to an indexer.")))
            }
        }
    }

    async fn stored(&self) -> Result<Vec<Identity>> {
        Ok(self.platform.storage.list().await?.iter().filter_map(|id| Identity::of_id(id)).collect())
    }

    async fn list(&self) -> Result<String> {
        Ok(json(&self.stored().await?.into_iter().map(Identity::info).collect::<Vec<_>>()))
    }

    /// Tabs hear of it once the database has gone, so that none starts it again too early.
    async fn delete(self: Rc<Self>, indexer: String, port: Rc<Port>, id: u32) {
        let door = self.door(&indexer);
        let _inside = door.acquire().await;
        let open = self.open_indexer(&indexer);
        open.as_ref().inspect(|open| {
            open.end(Code::Destroyed.error("This indexer has been deleted. Connect again to start it afresh."))
        });
        let deleted = match Identity::of_id(&indexer) {
            Some(_) => self.platform.storage.delete(&indexer).await.map_err(Into::into),
            None => {
                Err(Code::InvalidOptions.error("That is not an indexer's id. Take the `id` from `listIndexers()`."))
            }
        };
        port.reply(id, deleted.map(|()| "null".into()));
        open.inspect(|open| open.dismiss());
    }

    fn open_indexer(&self, id: &str) -> Option<Rc<Indexer>> {
        let mut indexers = self.indexers.borrow_mut();
        indexers.retain(|indexer| indexer.ended().is_none());
        indexers.iter().find(|indexer| indexer.id == id).cloned()
    }

    fn door(&self, id: &str) -> Rc<Lock> {
        let mut doors = self.doors.borrow_mut();
        doors.retain(|(_, door)| door.strong_count() > 0);
        doors.iter().find(|(other, _)| other == id).and_then(|(_, door)| door.upgrade()).unwrap_or_else(|| {
            let door = Rc::default();
            doors.push((id.to_string(), Rc::downgrade(&door)));
            door
        })
    }
}
