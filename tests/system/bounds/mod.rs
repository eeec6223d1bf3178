//! Large states and costly queries give way to other tabs.
