//! Answers the contract calls of handlers, from storage where it can and else from a node.
//!
//! The right answer depends only on the block's hash and the call, so answers are stored, and shared by all folds. One
//! that may be wrong is provisional until a node has given it again for a settled block.

mod answers;
mod cache;
mod provisional;
mod record;

pub use answers::Answers as ContractCalls;
pub use cache::CallCache;
pub use record::CALL;
