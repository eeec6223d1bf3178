//! Seeds: a stream's settled history as static files. `docs/seeds.md` describes them.

mod export;
mod manifest;
mod transfer;

use crate::error::{Code, Error, Result};
use crate::rpc::Network;
use crate::stream::Stream;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

pub use export::{SeedEnd, SeedPiece, export};
pub use manifest::{Manifest, SEED_FORMAT};
pub use transfer::{transfer, trust};

/// The seeds that an indexer was given, and how far each stream has got with them.
pub struct Seeds {
    pub network: Rc<dyn Network>,
    urls: RefCell<Vec<String>>,
    attempts: RefCell<Vec<Rc<Attempt>>>,
}

/// One stream's way through the URLs. It ends at the first seed that works.
#[derive(Default)]
pub struct Attempt {
    stream: Weak<Stream>,
    /// The URLs that are left, the next one last.
    left: RefCell<Vec<String>>,
    /// Of the next URL, so that trouble with a node or with storage does not download it again.
    manifest: Cell<Option<Rc<Manifest>>>,
    trouble: RefCell<Option<Error>>,
}

impl Seeds {
    pub fn new(network: Rc<dyn Network>) -> Self {
        Self { network, urls: RefCell::default(), attempts: RefCell::default() }
    }

    /// Says whether they are other ones. The same ones get another turn, since they may have grown or been mended.
    pub fn set(&self, mut urls: Vec<String>) -> bool {
        urls.reverse();
        let changed = *self.urls.borrow() != urls;
        self.attempts.borrow_mut().retain(|attempt| !changed && !attempt.is_over());
        self.urls.replace(urls);
        changed
    }

    pub fn attempt(&self, stream: &Rc<Stream>) -> Rc<Attempt> {
        let mut attempts = self.attempts.borrow_mut();
        attempts.retain(|attempt| attempt.stream.strong_count() > 0);
        if let Some(known) = attempts.iter().find(|attempt| attempt.stream.as_ptr() == Rc::as_ptr(stream)) {
            return known.clone();
        }
        let attempt = Rc::new(Attempt { stream: Rc::downgrade(stream), left: self.urls.clone(), ..Attempt::default() });
        attempts.push(attempt.clone());
        attempt
    }
}

impl Attempt {
    pub fn is_over(&self) -> bool {
        self.left.borrow().is_empty()
    }

    /// Why the last seed that failed did.
    pub fn trouble(&self) -> Option<Error> {
        self.trouble.borrow().clone()
    }

    pub async fn manifest(&self, network: &dyn Network, stream: &Stream) -> Result<Rc<Manifest>> {
        let manifest = match self.manifest.take() {
            Some(manifest) => manifest,
            None => {
                let url = self.left.borrow().last().cloned().unwrap_or_default();
                Rc::new(Manifest::download(network, &url, stream).await?)
            }
        };
        self.manifest.set(Some(manifest.clone()));
        Ok(manifest)
    }

    /// Goes on to the next URL.
    pub fn fail(&self, cause: Error) {
        let url = self.left.borrow_mut().pop().unwrap_or_default();
        self.manifest.take();
        self.trouble.replace(Some(cause.at(&format!("The seed at {} cannot be used", manifest::split_query(&url).0))));
    }

    pub fn finish(&self) {
        self.left.take();
        self.manifest.take();
    }
}

fn failed(cause: String) -> Error {
    Code::SeedFailed.error(cause)
}
