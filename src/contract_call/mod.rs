//! Answers the contract calls of handlers, from storage where it can and else from a node.
//!
//! The right answer depends only on the call and on its block's hash, so answers are stored, and all folds share them.
//! Near the head, though, a node may answer for a block that it lacks, or from a branch that it has yet to leave. Such
//! an answer is *provisional* until a node has given it again for a settled block. Then it is *final*.

mod cache;
mod entry;
mod provisional;
mod record;
mod shared;
mod verifier;
mod version;

pub use cache::CallCache;
pub use record::CALL;
pub use shared::ContractCalls;
