//! The seeds that an indexer was given, and how far each of its streams has got in trying them.

use super::manifest::{Manifest, split_query};
use crate::error::{Error, Result};
use crate::rpc::Network;
use crate::stream::Stream;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

/// The URLs of an indexer's seeds, and the attempt of each open stream.
pub struct Seeds {
    pub network: Rc<dyn Network>,
    /// The preferred one last.
    urls: RefCell<Vec<String>>,
    attempts: RefCell<Vec<Rc<SeedAttempt>>>,
}

/// One stream's way through the URLs. It ends at the first seed that works, or when all have failed.
pub struct SeedAttempt {
    stream: Weak<Stream>,
    /// The next one last.
    urls_left: RefCell<Vec<String>>,
    /// That of the next URL. It is kept so that an error of a node or of storage does not cost another download.
    manifest: Cell<Option<Rc<Manifest>>>,
    last_error: RefCell<Option<Error>>,
}

impl Seeds {
    pub fn new(network: Rc<dyn Network>) -> Self {
        Self { network, urls: RefCell::default(), attempts: RefCell::default() }
    }

    /// Sets the URLs, the preferred one first, and says whether they have changed.
    ///
    /// Even if they have not, an attempt that is over starts again, since the seeds may have grown or been repaired.
    pub fn set(&self, mut urls: Vec<String>) -> bool {
        urls.reverse();
        let have_changed = *self.urls.borrow() != urls;
        self.attempts.borrow_mut().retain(|attempt| !have_changed && !attempt.is_over());
        self.urls.replace(urls);
        have_changed
    }

    /// The attempt of this stream, which starts now if it has none.
    pub fn attempt(&self, stream: &Rc<Stream>) -> Rc<SeedAttempt> {
        let mut attempts = self.attempts.borrow_mut();
        attempts.retain(|attempt| attempt.stream.strong_count() > 0);
        if let Some(known) = attempts.iter().find(|attempt| attempt.stream.as_ptr() == Rc::as_ptr(stream)) {
            return known.clone();
        }
        let attempt = Rc::new(SeedAttempt {
            stream: Rc::downgrade(stream),
            urls_left: self.urls.clone(),
            manifest: Cell::default(),
            last_error: RefCell::default(),
        });
        attempts.push(attempt.clone());
        attempt
    }
}

impl SeedAttempt {
    /// Whether a seed has worked, or all have failed.
    pub fn is_over(&self) -> bool {
        self.urls_left.borrow().is_empty()
    }

    /// The error of the last seed that failed. It stays even if a later one works.
    pub fn last_error(&self) -> Option<Error> {
        self.last_error.borrow().clone()
    }

    /// The manifest of the next URL, downloaded if need be.
    pub async fn manifest(&self, network: &dyn Network, stream: &Stream) -> Result<Rc<Manifest>> {
        let manifest = match self.manifest.take() {
            Some(manifest) => manifest,
            None => {
                let url = self.urls_left.borrow().last().cloned().unwrap_or_default();
                Rc::new(Manifest::download(network, &url, stream).await?)
            }
        };
        self.manifest.set(Some(manifest.clone()));
        Ok(manifest)
    }

    /// Notes why the seed cannot be used, and goes on to the next URL.
    pub fn fail(&self, error: Error) {
        let url = self.urls_left.borrow_mut().pop().unwrap_or_default();
        let (without_query, _may_hold_a_key) = split_query(&url);
        self.manifest.take();
        self.last_error.replace(Some(error.at(&format!("The seed at {without_query} cannot be used"))));
    }

    /// Ends the attempt, because the seed has worked or is not needed.
    pub fn finish(&self) {
        self.urls_left.take();
        self.manifest.take();
    }
}
