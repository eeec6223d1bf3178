//! Keeps a release from touching records that a later release has written.
//!
//! Each release notes the versions that it writes. One that finds a version it does not know, after a rollback or in
//! a tab that has been open for long, keeps records of its own beside the others.

use super::record::Format;
use super::{Store, StoreError, Stored, Write};
use crate::runtime::Pending;
use std::rc::Rc;

const KEY: &str = "versions";
const BESIDE: &str = "beside/";
/// Every release must be able to read this record, so it never gets a migration.
const FORMAT: Format = Format { kind: "versions", migrations: &[] };

/// The part of `store` that a release with these formats may use.
pub async fn own_part(store: Rc<dyn Store>, formats: &[&Format]) -> Result<Rc<dyn Store>, StoreError> {
    let own: Vec<(String, u8)> = formats.iter().map(|format| (format.kind.to_string(), format.version())).collect();
    let noted: Vec<(String, u8)> = store.get(KEY).await?.and_then(|stored| FORMAT.decode(&stored)).unwrap_or_default();
    let is_known = |(kind, version): &(String, u8)| own.iter().any(|own| own.0 == *kind && own.1 >= *version);
    if !noted.iter().all(is_known) {
        // Versions only rise, so their sum tells one earlier release from another.
        let sum: u32 = own.iter().map(|(_, version)| u32::from(*version)).sum();
        return Ok(Rc::new(Beside { store, prefix: format!("{BESIDE}{sum}/") }));
    }
    if noted != own {
        // Should this fail, an earlier release takes the new records for damage, and rebuilds them.
        drop(store.commit(&[Write::delete_prefix(BESIDE), Write::Put(KEY.into(), FORMAT.encode(&own))]));
    }
    Ok(store)
}

/// The records under one prefix, as a store of their own.
struct Beside {
    store: Rc<dyn Store>,
    prefix: String,
}

impl Beside {
    fn key(&self, key: &str) -> String {
        [&self.prefix, key].concat()
    }
}

impl Store for Beside {
    fn get(&self, key: &str) -> Stored<Option<Vec<u8>>> {
        self.store.get(&self.key(key))
    }

    fn scan(&self, prefix: &str) -> Stored<Vec<(String, Vec<u8>)>> {
        let (found, hidden) = (self.store.scan(&self.key(prefix)), self.prefix.len());
        Box::pin(
            async move { Ok(found.await?.into_iter().map(|(key, value)| (key[hidden..].into(), value)).collect()) },
        )
    }

    fn keys(&self, prefix: &str) -> Stored<Vec<String>> {
        let (found, hidden) = (self.store.keys(&self.key(prefix)), self.prefix.len());
        Box::pin(async move { Ok(found.await?.into_iter().map(|key| key[hidden..].into()).collect()) })
    }

    fn commit(&self, writes: &[Write]) -> Stored<()> {
        let moved = writes.iter().map(|write| match write {
            Write::Put(key, value) => Write::Put(self.key(key), value.clone()),
            Write::Delete(key) => Write::Delete(self.key(key)),
            Write::DeleteRange(from, to) => Write::DeleteRange(self.key(from), self.key(to)),
        });
        self.store.commit(&moved.collect::<Vec<_>>())
    }

    fn lost(&self) -> Pending<StoreError> {
        self.store.lost()
    }

    fn durable(&self) -> bool {
        self.store.durable()
    }

    fn close(&self) {
        self.store.close();
    }
}
