//! What a tab is told about how the indexer is doing.
