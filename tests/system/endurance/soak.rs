//! A long stay at the head, with tabs and subscriptions coming and going. `TABFOLD_SOAK_BLOCKS` sets its length.

use crate::harness::{App, Stage, Tab};
use serde_json::json;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::VecDeque;
use tabfold::chain::{Block, Log};

thread_local! {
    /// The bytes that this thread has allocated and not freed. Each test has a thread of its own.
    static ALLOCATED: Cell<isize> = const { Cell::new(0) };
}

struct CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

// SAFETY: all is left to the system's allocator.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        ALLOCATED.set(ALLOCATED.get() - layout.size() as isize);
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// One block in this many has a log.
const BLOCKS_PER_LOG: u64 = 4;

#[derive(Debug)]
struct Sample {
    logs: isize,
    /// Without what the simulated chain and disk take up.
    memory: isize,
    stream_records: isize,
    stream_bytes: isize,
    other_records: isize,
    other_bytes: isize,
}

fn sample(stage: &Stage, chain: isize) -> Sample {
    let allocated = ALLOCATED.get();
    let size = |is_stream: bool| {
        stage.disk.edit(|records| {
            let own = records.iter().filter(|(key, _)| key.starts_with("stream/") == is_stream);
            own.fold((0, 0), |(count, bytes), (_, value)| (count + 1, bytes + value.len() as isize))
        })
    };
    let ((stream_records, stream_bytes), (other_records, other_bytes)) = (size(true), size(false));
    let (logs, memory) =
        ((stage.node.head() / BLOCKS_PER_LOG) as isize, allocated - chain - stream_bytes - other_bytes);
    Sample { logs, memory, stream_records, stream_bytes, other_records, other_bytes }
}

fn visit(stage: &Stage, app: &App) -> (Tab, Vec<u32>) {
    let tab = stage.connect(app, json!({}));
    let head = stage.node.head();
    let topics = [
        json!({ "kind": "status" }),
        json!({ "kind": "moved" }),
        json!({ "kind": "watch", "entity": "account", "query": { "where": { "amount": { "lt": head } } } }),
        json!({ "kind": "watchEvents", "query": { "order": "desc", "limit": 3 } }),
        json!({ "kind": "rows", "entity": "account", "query": { "seed": true, "confirmations": head % 3 } }),
        json!({ "kind": "events", "query": { "confirmations": head % 3 } }),
        json!({ "kind": "transaction", "transaction": stage.node.header(head).unwrap().hash }),
    ];
    let subscriptions = topics.map(|topic| tab.subscribe(topic)).to_vec();
    // Never answered.
    tab.send(json!({ "op": "synced", "block": 1u64 << 40 }));
    (tab, subscriptions)
}

#[test]
fn memory_and_records_grow_only_with_the_data() {
    let blocks: u64 = std::env::var("TABFOLD_SOAK_BLOCKS").map_or(4_000, |blocks| blocks.parse().unwrap());
    let (stage, app) = (Stage::new(1), App::default());
    let (mut tabs, mut chain, mut samples) = (VecDeque::new(), 0, Vec::with_capacity(10));
    for block in 1..=blocks {
        if block % 20 == 1 || tabs.is_empty() {
            tabs.push_back(visit(&stage, &app));
            tabs.drain(..tabs.len().saturating_sub(2));
        }
        let before = ALLOCATED.get();
        match block % BLOCKS_PER_LOG {
            0 => stage.mine_transfers(1),
            _ => drop(stage.node.mine_empty(1)),
        }
        chain += ALLOCATED.get() - before;
        let (tab, subscriptions) = tabs.back_mut().unwrap();
        tab.synced().unwrap();
        stage.runtime.advance(500.0);
        subscriptions.iter().for_each(|subscription| drop(tab.take(*subscription)));
        if block % 5 == 0 {
            let subscription = subscriptions.remove(block as usize / 20 % subscriptions.len());
            tab.send(json!({ "op": "cancel", "subscription": subscription }));
        }
        if block % (blocks / 10) == 0 {
            // What tabs hold and timers that have yet to lapse vary with the moment.
            tabs.clear();
            let _quiet = stage.connect(&app, json!({}));
            stage.runtime.advance(40_000.0);
            samples.push(sample(&stage, chain));
            println!("{block}: {:?}", samples.last().unwrap());
        }
    }
    stage.assert_exact(&visit(&stage, &app).0, &app);

    // The stream's cache, which has a bound of its own, holds each log once.
    let cached = (size_of::<Block>() + size_of::<Log>() + 32) as isize;
    let first = &samples[1];
    for later in &samples[2..] {
        let logs = later.logs - first.logs;
        assert!(later.memory - first.memory < logs * cached + (64 << 10), "{first:?} {later:?}");
        assert!(later.stream_bytes - first.stream_bytes < logs * 120, "{first:?} {later:?}");
        assert!(later.stream_records < 20 + later.logs / 1_000, "{later:?}");
        assert!(later.other_records <= first.other_records + 2 && later.other_bytes < 64 << 10, "{first:?} {later:?}");
    }
}
