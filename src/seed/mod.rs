//! Seeds: a stream's settled history as static files. `docs/seeds.md` describes them.
//!
//! `export` writes one. To read one, a fetcher gets the [`Manifest`] of the next URL from its [`SeedAttempt`], checks
//! the seed's last block, and calls [`transfer()`].

mod attempts;
mod export;
mod manifest;
mod transfer;

pub use attempts::{SeedAttempt, Seeds};
pub use export::{SeedEnd, SeedExport, export};
pub use manifest::{Manifest, SEED_FORMAT};
pub use transfer::{set_witness_unchecked, transfer};
