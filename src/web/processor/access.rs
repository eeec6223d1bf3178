//! What the handler runtime may ask of the core during a job. src/js/runtime/core.ts describes each call.

use super::dictionary::Dictionary;
use super::parse;
use super::read::{Abi, Answer, Read};
use super::tape::Tape;
use crate::chain::{Address, Block};
use crate::error::{Code, Error};
use crate::fold::{Definition, Job};
use crate::runtime::Pending;
use crate::state::limits::STATE_BYTES;
use crate::state::{Query, View, Writes};
use crate::value::{Sink, json};
use futures::channel::mpsc::UnboundedSender;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use wasm_bindgen::prelude::*;

/// Options of a tab's `list` that mean nothing in a handler.
const TAB_OPTIONS: [&str; 4] = ["at", "wait", "seed", "confirmations"];

/// What lasts from one job of a generation to the next.
pub struct Shared {
    pub definition: Rc<Definition>,
    pub dictionary: RefCell<Dictionary>,
    /// For answers, which JavaScript reads at once.
    scratch: RefCell<Tape>,
    /// That of the last job, for its memory.
    pub spare_tape: Cell<Tape>,
    abis: RefCell<Vec<Abi>>,
    /// What JavaScript has sent of the block under way, or of the history that is held back.
    pub open: RefCell<Writes>,
}

impl Shared {
    pub fn new(definition: Rc<Definition>) -> Self {
        Self {
            definition,
            dictionary: RefCell::default(),
            scratch: RefCell::default(),
            spare_tape: Cell::default(),
            abis: RefCell::default(),
            open: RefCell::default(),
        }
    }

    pub fn write(&self, writes: &[u8]) -> Result<(), Error> {
        let mut open = self.open.borrow_mut();
        open.read(&self.definition.schema, writes, self.dictionary.borrow().addresses())?;
        if open.bytes() > STATE_BYTES {
            let most = STATE_BYTES >> 20;
            return Err(
                Code::LimitExceeded.error(format!("one block wrote more than the {most} MiB that a state holds"))
            );
        }
        Ok(())
    }

    pub fn answer(&self, emit: &mut dyn FnMut(&mut dyn Sink)) -> u32 {
        self.scratch.borrow_mut().write(&mut self.dictionary.borrow_mut(), emit)
    }
}

pub struct Running {
    shared: Rc<Shared>,
    job: Job,
    reads: UnboundedSender<Pending<Answer>>,
    pub sealed: RefCell<Vec<(u64, Writes)>>,
}

impl Running {
    pub fn new(shared: Rc<Shared>, job: Job, reads: UnboundedSender<Pending<Answer>>) -> Self {
        Self { shared, job, reads, sealed: RefCell::default() }
    }

    /// Looks at the state with all that the handlers have sent since.
    fn with_view<T>(&self, look: impl FnOnce(&View) -> T) -> T {
        let (sealed, open) = (self.sealed.borrow(), self.shared.open.borrow());
        let sent = sealed.iter().map(|(_, writes)| writes).chain([&*open]);
        let pending: Vec<_> = sent.filter(|writes| !writes.is_empty()).collect();
        look(&self.job.state.borrow().view_with(&pending))
    }

    fn block_of(&self, delivery: usize) -> &Block {
        &self.job.blocks[self.job.deliveries[delivery].block]
    }
}

/// An error on its way to JavaScript, as JSON text.
pub struct Refusal(pub String);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(json(&error))
    }
}

impl From<Refusal> for JsValue {
    fn from(refusal: Refusal) -> Self {
        refusal.0.into()
    }
}

#[wasm_bindgen(skip_typescript)]
pub struct JobAccess(Rc<Running>);

impl JobAccess {
    pub fn new(running: Rc<Running>) -> Self {
        Self(running)
    }
}

#[wasm_bindgen]
impl JobAccess {
    pub fn get(&self, entity: usize, key: &[u8]) -> Result<u32, Refusal> {
        let shared = &self.0.shared;
        let layout = &shared.definition.schema.entities()[entity];
        let key = layout.key_of_sent(key, shared.dictionary.borrow().addresses())?;
        let row = self.0.with_view(|view| view.get(entity, &key));
        Ok(shared.answer(&mut |sink| match &row {
            Some(row) => layout.emit(row, sink),
            None => sink.null(),
        }))
    }

    pub fn list(&self, entity: usize, query: &str) -> Result<u32, Refusal> {
        let shared = &self.0.shared;
        let schema = &shared.definition.schema;
        let query = parse(query, Code::InvalidQuery)?;
        if let Some(option) = TAB_OPTIONS.iter().find(|option| query.get(option).is_some()) {
            let message = format!("a handler lists the state as it stands; remove the option \"{option}\"");
            return Err(Code::InvalidQuery.error(message).into());
        }
        let query = Query::parse(schema, entity, Some(&query))?;
        let rows = self.0.with_view(|view| view.list(&query))?.rows;
        Ok(shared.answer(&mut |sink| {
            sink.list(rows.len());
            rows.iter().for_each(|row| schema.entities()[entity].emit(row, sink));
            sink.end();
        }))
    }

    pub fn write(&self, writes: &[u8]) -> Result<(), Refusal> {
        Ok(self.0.shared.write(writes)?)
    }

    pub fn address(&self, address: &str) -> u32 {
        let address = const_hex::decode_to_array(address).expect("the runtime has checked it");
        self.0.shared.dictionary.borrow_mut().number(Address::new(address))
    }

    pub fn seal(&self, delivered: usize) {
        self.0.sealed.borrow_mut().push((self.0.block_of(delivered - 1).number, self.0.shared.open.take()));
    }

    #[wasm_bindgen(js_name = addAbi)]
    pub fn add_abi(&self, abi: &str) -> Result<usize, Refusal> {
        let mut abis = self.0.shared.abis.borrow_mut();
        abis.push(Abi::new(parse(abi, Code::InvalidAbi)?));
        Ok(abis.len() - 1)
    }

    #[wasm_bindgen(js_name = forgetAbis)]
    pub fn forget_abis(&self) {
        self.0.shared.abis.take();
    }

    pub fn read(&self, id: u32, delivery: usize, abi: usize, call: &str) -> Result<(), Refusal> {
        let read = Read::parse(id, &mut self.0.shared.abis.borrow_mut()[abi], &parse(call, Code::InvalidOptions)?)?;
        let answer = read.send(&*self.0.job.calls, self.0.block_of(delivery));
        self.0.reads.unbounded_send(answer).expect("a run is abandoned before its reads are dropped");
        Ok(())
    }
}
