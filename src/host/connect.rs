//! From a tab's options to a session of the right indexer.

use super::formats::FORMATS;
use super::identity::{self, Identity};
use super::{Connection, Host, Stage};
use crate::error::{Code, Result};
use crate::generation::{Builder, Processor, ProcessorSpec};
use crate::indexer::{Indexer, Opening, Session, Settings};
use crate::protocol::{Connect, Connected, EndpointSpec, Request};
use crate::rpc::{Endpoint, Pool};
use crate::runtime::Tasks;
use crate::store::{Database, own_part};
use crate::value::{Integer, describe, json};
use std::rc::Rc;

impl Host {
    pub(super) async fn connect(self: Rc<Self>, connection: Rc<Connection>, id: u32, options: Connect) {
        let (started, reattach) = (self.platform.runtime.now(), options.reattach);
        let attached = self.attach(&connection, options).await;
        let Stage::Connecting(waiting) = connection.stage.replace(Stage::Closed) else {
            // The tab has gone meanwhile.
            return attached.into_iter().for_each(|(indexer, session, _)| indexer.detach(&session));
        };
        let answer = attached.map(|(indexer, session, connected)| {
            connection.stage.replace(Stage::Attached(indexer, session));
            json(&connected)
        });
        let is_attached = answer.is_ok();
        connection.port.reply(id, answer);
        for (id, mut request) in waiting.into_iter().filter(|_| is_attached) {
            // Only an app that was attached before can have made calls while this one was under way.
            if reattach && let Request::Subscribe { called, .. } = &mut request {
                called.age += (self.platform.runtime.now() - started).ceil() as u64;
            }
            self.dispatch(&connection, id, request);
        }
    }

    async fn attach(&self, connection: &Connection, options: Connect) -> Result<(Rc<Indexer>, Rc<Session>, Connected)> {
        let Connect { name, chain_id, params, processor, reattach, recovering, endpoints, settings } = options;
        let (platform, settings) = (&self.platform, Settings::parse(&settings)?);
        identity::check_name(&name)?;
        let params = params.map(identity::canonical_params).transpose()?;
        let endpoints: Vec<Endpoint> = endpoints.into_iter().map(|spec| endpoint(connection, spec)).collect();
        endpoints.iter().try_for_each(Endpoint::check)?;
        let builder =
            Builder { runtime: platform.runtime.clone(), loader: platform.loader.clone(), params: params.clone() };
        let processor = match processor {
            Some(processor) => Some(self.prepare(&builder, processor).await?),
            None => None,
        };

        let not_an_id = |value| {
            Code::InvalidOptions.error(format!("`chainId` must be a whole number, but is {}.", describe(value)))
        };
        let given =
            chain_id.as_ref().map(|value| Integer::count_of(value).ok_or_else(|| not_an_id(value))).transpose()?;
        let mut identity = Identity { name, chain_id: 0, params };
        identity.chain_id = match (given, processor.as_ref().map(|processor| processor.definition.chain_id)) {
            (Some(given), Some(own)) if given != own => {
                let message =
                    format!("`chainId` is {given}, but the processor is for chain {own}. Leave `chainId` out.");
                return Err(Code::WrongChain.error(message));
            }
            (Some(chain_id), _) | (_, Some(chain_id)) => chain_id,
            (None, None) => Box::pin(self.find_chain(&identity, &endpoints)).await?,
        };

        let id = identity.id();
        let door = self.door(&id);
        let inside = door.acquire().await;
        let indexer = match self.open_indexer(&id) {
            Some(indexer) => indexer,
            None => {
                let store = own_part(platform.storage.open(&id).await?, &FORMATS).await?;
                let database = Database::new(store, platform.runtime.clone());
                let (chain_id, network) = (identity.chain_id, platform.network.clone());
                let opening = Opening { id, chain_id, builder, network, host: platform.kind, recovering };
                let indexer = Indexer::open(database, opening, processor.as_deref()).await?;
                self.indexers.borrow_mut().push(indexer.clone());
                indexer
            }
        };
        drop(inside);
        let session = Session::new(
            connection.id,
            connection.port.clone(),
            Tasks::new(platform.runtime.clone()),
            endpoints,
            processor,
        );
        let connected = indexer.attach(session.clone(), settings, reattach).await?;
        Ok((indexer, session, connected))
    }

    async fn prepare(&self, builder: &Builder, given: ProcessorSpec) -> Result<Rc<Processor>> {
        self.processors.borrow_mut().retain(|(_, processor)| processor.strong_count() > 0);
        if let ProcessorSpec::Module { code, url } = &given {
            let processors = self.processors.borrow();
            let mut held = processors
                .iter()
                .filter(|(params, _)| *params == builder.params)
                .filter_map(|(_, held)| held.upgrade());
            if let Some(known) =
                held.find(|held| held.module().is_some_and(|module| module.url == *url && module.code == *code))
            {
                return Ok(known);
            }
        }
        let processor = Rc::new(builder.prepare(given).await?);
        self.processors.borrow_mut().push((builder.params.clone(), Rc::downgrade(&processor)));
        Ok(processor)
    }

    /// For a `connect` with no processor: that of the one stored indexer that fits, or else the node's.
    async fn find_chain(&self, identity: &Identity, endpoints: &[Endpoint]) -> Result<u64> {
        let mut fitting = self.stored().await?;
        fitting.retain(|stored| stored.name == identity.name && stored.params == identity.params);
        match &fitting[..] {
            [only] => Ok(only.chain_id),
            _ if endpoints.is_empty() => Err(Code::InvalidOptions
                .error("With no `processor`, `connect` needs `chainId` or `rpc` to know the chain.")),
            _ => {
                Pool::discover_chain_id(
                    self.platform.runtime.clone(),
                    self.platform.network.clone(),
                    endpoints.to_vec(),
                )
                .await
            }
        }
    }
}

fn endpoint(connection: &Connection, spec: EndpointSpec) -> Endpoint {
    match spec {
        EndpointSpec::Url { url, headers } => Endpoint::Url { url, headers },
        EndpointSpec::Wallet { wallet } => Endpoint::Wallet {
            key: u64::from(connection.id) << 32 | u64::from(wallet),
            transport: connection.wallets.transport(wallet),
        },
    }
}
