//! Queries over the events of a timeline, as some contracts decode them.

use crate::abi::EventParam;
use crate::chain::{Address, B256, Block, Log};
use crate::error::{Code, Result};
use crate::runtime::{Runtime, TURN_WORK};
use crate::source::{Contracts, Route};
use crate::state::{Cells, Condition, Field, FieldType, limits};
use crate::timeline::{Chunk, Direction, LogSummary, Timeline};
use crate::value::{JsonSink, Options, address_of, escaped, hash_of};
use serde_json::Value;
use std::ops::Range;
use std::rc::Rc;

/// How long a read waits for a damaged segment to be fetched again, in milliseconds.
const REPAIR_PATIENCE: f64 = 15_000.0;

/// An event's place in chain order: its block, transaction index and log index, and then what tells it from others
/// there.
type Place = [u64; 4];

/// Which events: the options `event`, `address` and `where`.
pub struct EventQuery {
    contracts: Rc<Contracts>,
    timeline: Rc<dyn Timeline>,
    runtime: Rc<dyn Runtime>,
    /// By route; `None` for those that are not asked for.
    tests: Vec<Option<Test>>,
    addresses: Option<Vec<Address>>,
    /// The most values of one log that it tests.
    size: usize,
}

struct Test {
    condition: Option<Condition>,
    /// For each field that the condition uses: its index, its parameter and its type.
    inputs: Vec<(usize, usize, FieldType)>,
    /// A segment has a match only if it has one word of each list.
    needs: Vec<Vec<B256>>,
}

/// The options of `events.list` that are not about which events.
pub struct Paging {
    blocks: Range<u64>,
    descending: bool,
    limit: Option<usize>,
    after: Option<Place>,
}

pub struct EventPage {
    /// Each as tagged JSON.
    pub events: Vec<String>,
    pub next: Option<String>,
    /// The page is true of the blocks below this.
    pub end: u64,
}

impl EventQuery {
    pub fn parse(
        contracts: Rc<Contracts>,
        timeline: Rc<dyn Timeline>,
        runtime: Rc<dyn Runtime>,
        options: Options,
    ) -> Result<Self> {
        let routes = contracts.routes();
        let mut tests: Vec<Option<Test>> = routes.iter().map(|_| None).collect();
        for route in Self::routes(&contracts, options)? {
            tests[route] = Some(Test::new(&routes[route], options.raw("where"))?);
        }
        let addresses = options.raw("address").map(|value| {
            let addresses: Option<Vec<_>> = one_or_many(value).iter().map(address_of).collect();
            addresses.ok_or_else(|| options.wrong("address", "an address or a list of addresses"))
        });
        let addresses = addresses.transpose()?;
        let conditions = tests.iter().flatten().filter_map(|test| test.condition.as_ref());
        // Addresses are compared several times as fast as values are tested.
        let size =
            conditions.map(Condition::most_tests).max().unwrap_or(0) + addresses.as_ref().map_or(0, Vec::len) / 4;
        Ok(Self { contracts, timeline, runtime, tests, addresses, size })
    }

    /// The routes that the option `event` names.
    pub fn routes(contracts: &Contracts, options: Options) -> Result<Vec<usize>> {
        let Some(names) = options.get("event") else { return Ok((0..contracts.routes().len()).collect()) };
        let mut routes = Vec::new();
        for name in one_or_many(names) {
            let name = name.as_str().ok_or_else(|| options.wrong("event", "a name such as 'token.Transfer'"))?;
            routes.extend(contracts.find(name).map_err(|error| Code::InvalidQuery.error(error.message))?);
        }
        Ok(routes)
    }

    /// As much of the start or the end of `range` as one turn can test, passing over segments that hold no match.
    pub async fn read(&self, range: Range<u64>, direction: Direction) -> Result<Chunk> {
        let selective = self.addresses.is_some()
            || self.tests.iter().any(|test| test.as_ref().is_none_or(|test| test.needs.len() > 1));
        let wanted = |summary: &dyn LogSummary| self.may_match(summary);
        loop {
            if let Ok(run) =
                self.timeline.read(range.clone(), direction, if selective { Some(&wanted) } else { None }).await
            {
                return Ok(self.cut_to_a_turn(run, direction == Direction::Backward));
            }
            let repaired =
                self.timeline.changed().until(|| self.timeline.progress().damaged_from.is_none().then_some(()));
            if self.runtime.within(REPAIR_PATIENCE, repaired).await.is_none() {
                let message =
                    "Stored logs were damaged and have not been fetched again yet. Connect an endpoint, and try again.";
                return Err(Code::StorageFailed.error(message));
            }
        }
    }

    fn cut_to_a_turn(&self, mut run: Chunk, backwards: bool) -> Chunk {
        let mut work = 0;
        let fitting = in_order(run.blocks(), backwards).take_while(|block| {
            let fits = work <= TURN_WORK;
            work += block.logs.len() as u64 * self.size as u64;
            fits
        });
        let kept = fitting.count();
        if kept < run.within.len() && backwards {
            run.within.start = run.within.end - kept;
            run.from = run.buffer[run.within.start].number;
        } else if kept < run.within.len() {
            run.within.end = run.within.start + kept;
            run.end = run.buffer[run.within.end].number;
        }
        run
    }

    /// The matching events of one block, in chain order, as a log and a route.
    pub fn matches<'a>(&self, block: &'a Block, scratch: &mut Scratch) -> Vec<(&'a Log, usize)> {
        let (contracts, mut found) = (&self.contracts, Vec::new());
        self.timeline.with_scope(&mut |scope| {
            for log in
                block.logs.iter().filter(|log| self.addresses.as_ref().is_none_or(|list| list.contains(&log.address)))
            {
                scratch.routes.clear();
                contracts.route(block.number, log, scope, &mut scratch.routes);
                for route in &scratch.routes {
                    let test = self.tests[*route].as_ref();
                    if test.is_some_and(|test| test.passes(&contracts.routes()[*route], log, &mut scratch.cells)) {
                        found.push((log, *route));
                    }
                }
            }
        });
        found
    }

    pub fn render(&self, block: &Block, log: &Log, route: usize) -> String {
        JsonSink::render(|sink| self.contracts.emit(route, block, log, sink))
    }

    /// Of the events below the block that `end` gives, which is asked again after a reorg.
    pub async fn list(&self, end: &dyn Fn() -> u64, paging: &Paging) -> Result<EventPage> {
        loop {
            let position = self.timeline.position(end());
            let page = self.page(paging, position.next).await;
            if self.timeline.valid_until(&position) == position.next {
                return page;
            }
        }
    }

    async fn page(&self, paging: &Paging, end: u64) -> Result<EventPage> {
        let mut range = paging.blocks.start..paging.blocks.end.min(end);
        match paging.after {
            Some([block, ..]) if paging.descending => range.end = range.end.min(block.saturating_add(1)),
            Some([block, ..]) => range.start = range.start.max(block),
            None => {}
        }
        let (mut events, mut last, mut scratch) = (Vec::new(), None, Scratch::default());
        while !range.is_empty() {
            let run = self
                .read(range.clone(), if paging.descending { Direction::Backward } else { Direction::Forward })
                .await?;
            for block in in_order(run.blocks(), paging.descending) {
                for (log, route) in in_order(&self.matches(block, &mut scratch), paging.descending) {
                    let place = place_of(block, log, *route);
                    if paging.after.is_some_and(|after| if paging.descending { place >= after } else { place <= after })
                    {
                        continue;
                    }
                    if paging.limit == Some(events.len()) {
                        return Ok(EventPage { events, next: last.map(|place| paging.cursor(place)), end });
                    }
                    if events.len() == limits::PAGE_ROWS {
                        return Err(too_many());
                    }
                    events.push(self.render(block, log, *route));
                    last = Some(place);
                }
            }
            range = if paging.descending { range.start..run.from } else { run.end..range.end };
            if !range.is_empty() {
                self.runtime.pause().await;
            }
        }
        Ok(EventPage { events, next: None, end })
    }

    fn may_match(&self, summary: &dyn LogSummary) -> bool {
        let holds_one = |words: &Vec<B256>| words.iter().any(|word| summary.may_hold(word));
        self.addresses.as_ref().is_none_or(|list| list.iter().any(|address| summary.may_hold(&address.into_word())))
            && self.tests.iter().flatten().any(|test| test.needs.iter().all(holds_one))
    }
}

#[derive(Default)]
pub struct Scratch {
    routes: Vec<usize>,
    cells: Cells,
}

impl Test {
    fn new(route: &Route, filter: Option<&Value>) -> Result<Self> {
        let event = &route.event;
        let mut test = Self {
            condition: None,
            inputs: Vec::new(),
            needs: event.selector().map(|topic| vec![topic]).into_iter().collect(),
        };
        let Some(filter) = filter else { return Ok(test) };
        let (params, fields): (Vec<usize>, Vec<Field>) =
            event.params().iter().enumerate().filter_map(|(index, param)| Some((index, field(index, param)?))).unzip();
        let condition = Condition::parse(&fields, filter).map_err(|mut error| {
            if fields.len() < event.params().len() {
                error.message +=
                    " Arguments that are tuples or nested lists cannot be compared: filter those in the app.";
            }
            error.at(&format!("{}.{}", route.contract, event.name()))
        })?;
        for used in condition.fields_used() {
            let (index, param) = (params[used], &event.params()[params[used]]);
            test.inputs.push((used, index, fields[used].ty));
            let topic = |value: &Value| match param.hashed {
                true => hash_of(value),
                false => event.topic_of(index, value).ok(),
            };
            let required = condition.required(used).filter(|_| param.topic.is_some() && is_summarised(param));
            test.needs.extend(required.and_then(|values| values.iter().map(topic).collect()));
        }
        test.condition = Some(condition);
        Ok(test)
    }

    fn passes(&self, route: &Route, log: &Log, cells: &mut Cells) -> bool {
        let Some(condition) = &self.condition else { return true };
        cells.clear();
        for (field, param, ty) in &self.inputs {
            cells.set(*field, ty, |sink| route.event.emit_arg(*param, log, sink));
        }
        condition.matches(cells)
    }
}

/// A narrower type decodes alike from words that differ in junk, which a summary would tell apart.
fn is_summarised(param: &EventParam) -> bool {
    param.hashed || matches!(&*param.ty, "address" | "bytes32" | "uint256" | "int256")
}

/// `None` for a tuple or a nested list, which `where` cannot compare.
fn field(index: usize, param: &EventParam) -> Option<Field> {
    let ty = match param.ty.split_once('[') {
        _ if param.hashed => "bytes32".to_string(),
        Some((item, rest)) if !rest.contains('[') => format!("{item}[]"),
        _ => param.ty.clone(),
    };
    let name = if param.name.is_empty() { index.to_string() } else { escaped(&param.name).into() };
    Some(Field { name, ty: FieldType::parse(&ty).ok()? })
}

impl Paging {
    pub const KEYS: [&str; 9] =
        ["event", "address", "where", "fromBlock", "toBlock", "order", "limit", "after", "wait"];

    pub fn parse(options: Options) -> Result<Self> {
        let limit = options.count("limit")?;
        if limit.is_some_and(|limit| limit > limits::PAGE_ROWS as u64) {
            return Err(too_many());
        }
        let mut paging = Self {
            blocks: options.count("fromBlock")?.unwrap_or(0)
                ..options.count("toBlock")?.map_or(u64::MAX, |last| last + 1),
            descending: options.choice("order", &["asc", "desc"])? == Some(1),
            limit: limit.map(|limit| limit as usize),
            after: None,
        };
        if let Some(after) = options.get("after") {
            let place = after.as_str().and_then(|text| crate::value::read_token(paging.kind(), text));
            let expected = "the `next` of an earlier page of events in the same order";
            paging.after =
                Some(place.ok_or_else(|| Code::InvalidCursor.error(options.wrong("after", expected).message))?);
        }
        Ok(paging)
    }

    fn kind(&self) -> &'static str {
        if self.descending { "d" } else { "a" }
    }

    fn cursor(&self, place: Place) -> String {
        crate::value::token(self.kind(), place)
    }
}

/// Some nodes give two logs of a block the same position. Those are told apart by their order in the block.
fn place_of(block: &Block, log: &Log, route: usize) -> Place {
    let position = |log: &Log| (log.transaction_index, log.log_index);
    let first = block.logs.partition_point(|other| position(other) < position(log));
    let tie = block.logs[first..].iter().take_while(|other| !std::ptr::eq(*other, log)).count();
    [block.number, log.transaction_index, log.log_index, route as u64 + ((tie as u64) << 32)]
}

fn too_many() -> crate::error::Error {
    let most = limits::PAGE_ROWS;
    Code::LimitExceeded
        .error(format!("A page holds at most {most} events. Set a lower `limit`, and page with `after`."))
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn in_order<T>(items: &[T], descending: bool) -> impl Iterator<Item = &T> {
    (0..items.len()).map(move |index| &items[if descending { items.len() - 1 - index } else { index }])
}
