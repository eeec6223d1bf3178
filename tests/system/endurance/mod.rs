//! What the core withstands: damage, bad messages, its limits, deaths and time.

mod damage;
mod deaths;
mod limits;
mod malformed;
mod soak;
