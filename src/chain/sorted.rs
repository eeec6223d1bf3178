//! Sorted sets of block numbers, addresses and topics.

/// Returns the items ascending, each once.
///
/// It is a heap sort because a sort is compiled once for each type of item, and the standard one would add several
/// times as much to the download.
pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    if !items.is_sorted() {
        items = std::collections::BinaryHeap::from(items).into_sorted_vec();
    }
    items.dedup();
    items
}
