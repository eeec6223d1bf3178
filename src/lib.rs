//! The core of tabfold: an EVM log indexer that runs in the browser.
//!
//! A module imports only from the groups above its own. Everything but `web` builds natively.

pub mod error;
pub mod runtime;

pub mod chain;
pub mod value;

pub mod protocol;

pub mod abi;
pub mod source;

pub mod store;
pub mod stream;

pub mod rpc;

pub mod seed;

pub mod fetch;

pub mod state;

pub mod fold;

pub mod generation;

pub mod hub;

pub mod indexer;

pub mod host;

#[cfg(target_arch = "wasm32")]
pub mod web;
