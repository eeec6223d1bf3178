//! The whole core, from port messages to storage, in virtual time.
#![cfg(not(target_arch = "wasm32"))]

mod harness;
#[path = "../simulation/node.rs"]
mod node;
#[path = "../support/sent.rs"]
mod sent;

mod endurance;
mod fetching;
mod generations;
mod hub;
mod pushed;
mod seeds;
mod simulator;
mod sources;
