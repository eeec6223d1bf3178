//! Owns an indexer's open streams. Each is open at most once, since it must have one writer.

use crate::runtime::Signal;
use crate::source::Source;
use crate::store::Database;
use crate::stream::Stream;
use std::cell::RefCell;
use std::rc::Rc;

/// The caller must see to it that no two calls of [`OpenStreams::open`] overlap.
#[derive(Default)]
pub struct OpenStreams {
    /// Oldest first.
    streams: RefCell<Vec<Rc<Stream>>>,
    any_changed: Signal,
}

impl OpenStreams {
    /// Follows the signal of every stream.
    pub fn any_changed(&self) -> &Signal {
        &self.any_changed
    }

    pub fn get(&self, digest: &str) -> Option<Rc<Stream>> {
        self.streams.borrow().iter().find(|stream| stream.digest() == digest).cloned()
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Rc<Stream>> {
        self.streams.borrow().clone()
    }

    /// What they take up in storage.
    pub fn bytes(&self) -> u64 {
        self.streams.borrow().iter().map(|stream| stream.bytes()).sum()
    }

    /// The stream of `source`, which may be open already.
    pub async fn open(&self, database: &Rc<Database>, source: &Rc<Source>) -> Rc<Stream> {
        if let Some(stream) = self.get(source.digest()) {
            return stream;
        }
        let stream = Stream::open(database.clone(), source.clone()).await;
        self.any_changed.follow(stream.changed());
        self.streams.borrow_mut().push(stream.clone());
        stream
    }

    /// Closes the streams whose digests `is_needed` turns down. They refuse all further writes.
    pub fn close_unless(&self, is_needed: &dyn Fn(&str) -> bool) {
        for stream in self.streams.borrow_mut().extract_if(.., |stream| !is_needed(stream.digest())) {
            stream.close();
        }
    }
}
