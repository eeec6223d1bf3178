//! The core of tabfold: an EVM log indexer that runs in the browser.
