//! Handlers that are slow, large or failing.
