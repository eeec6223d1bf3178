//! Runs the app's JavaScript processor. src/js/runtime is the other side.
//!
//! The `loader` runs a module. Its `handlers` are given each job on a `tape`, and call back through `access`.

mod access;
mod bindings;
mod call;
mod convert;
mod dictionary;
mod exchange;
mod handlers;
mod layout;
mod loader;
mod strays;
mod tape;

pub use loader::JsLoader;
