//! Live queries equal a fresh read, and speak only when their result changes.

use crate::state_support::*;
use serde_json::json;
use tabfold::error::Code;
use tabfold::hub::{LiveId, LiveQueries};
use tabfold::state::limits::PAGE_ROWS;
use tabfold::state::{Page, Query, State, Writes};

#[test]
fn each_live_query_equals_a_fresh_read_and_is_reported_exactly_when_it_changes() {
    for_seeds(100, |seed| {
        let (mut world, mut lives) = (World::new(seed), LiveQueries::default());
        let mut held: Vec<(LiveId, Query, Page)> = Vec::new();
        world.apply(seed as usize % 3 * 120, false);
        for _ in 0..30 {
            let mut ask = world.ask();
            if world.rng.u8(..4) > 0 {
                ask = ask.with("limit", json!(world.rng.usize(1..6)));
            }
            if let Some(next) = world.state.view().list(&world.parse(&ask)).unwrap().next.filter(|_| world.rng.bool()) {
                ask = ask.with("after", json!(next));
            }
            let query =
                held.first().filter(|_| world.rng.u8(..6) == 0).map_or(world.parse(&ask), |held| held.1.clone());
            let id = lives.acquire(&world.state, query.clone()).unwrap();
            assert!(held.iter().all(|(other, asked, _)| (*other == id) == (*asked == query)));
            held.push((id, query, lives.result(id).unwrap().clone()));
            if world.rng.u8(..3) == 0 {
                lives.release(held.swap_remove(world.rng.usize(..held.len())).0);
            }

            for _ in 0..world.rng.u8(1..4) {
                let count = world.rng.choice([1, 1, 3, 8, 50]).unwrap();
                match world.rng.u8(..5) {
                    0 => world.revert(4).1.iter().for_each(|commit| lives.note(commit, true)),
                    _ => lives.note(&world.apply(count, true), false),
                }
            }
            let changed = lives.refresh(&world.state);
            assert!(changed.iter().all(|id| held.iter().any(|held| held.0 == *id)));
            for (id, query, last) in &mut held {
                let fresh = world.state.view().list(query).unwrap();
                assert_eq!(*lives.result(*id).unwrap(), fresh);
                assert_eq!(changed.iter().filter(|other| *other == id).count(), usize::from(*last != fresh));
                *last = fresh;
            }
        }
    });
}

fn step(state: &mut State, lives: &mut LiveQueries, block: u64, writes: Writes) -> Vec<LiveId> {
    lives.note(&state.apply(block, writes, true).unwrap(), false);
    lives.refresh(state)
}

#[test]
fn a_page_is_refilled_as_its_rows_leave_one_by_one() {
    let (mut state, mut lives) = (amounts(), LiveQueries::default());
    state.apply(0, puts(&state, (0..100).map(|id| (id, id as i64))), false).unwrap();
    let top = query(&state, json!({ "orderBy": { "amount": "desc" }, "limit": 2 }));
    let id = lives.acquire(&state, top.clone()).unwrap();
    for block in 1..100 {
        let sinks = puts(&state, [(100 - block, -(block as i64))]);
        assert_eq!(step(&mut state, &mut lives, block, sinks), [id]);
        assert_eq!(*lives.result(id).unwrap(), state.view().list(&top).unwrap());
    }
}

#[test]
fn a_query_with_no_limit_fails_while_it_outgrows_a_page() {
    let (mut state, mut lives) = (amounts(), LiveQueries::default());
    state.apply(0, puts(&state, (1..=PAGE_ROWS as u64).map(|id| (id, 0))), false).unwrap();
    let all = query(&state, json!({}));
    let id = lives.acquire(&state, all.clone()).unwrap();

    let one_more = puts(&state, [(0, 0)]);
    assert_eq!(step(&mut state, &mut lives, 1, one_more), [id]);
    assert_eq!(lives.result(id).unwrap_err().code, Code::LimitExceeded);
    assert_eq!(lives.acquire(&state, all.clone()).unwrap_err().code, Code::LimitExceeded);
    assert_eq!(state.view().list(&all).unwrap_err().code, Code::LimitExceeded);

    let one_less = writes(&state, json!([-1, 5]));
    assert_eq!(step(&mut state, &mut lives, 2, one_less), [id]);
    assert_eq!(lives.result(id).unwrap().rows.len(), PAGE_ROWS);
}
