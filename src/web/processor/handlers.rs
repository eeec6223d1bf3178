//! Hands a job to the JavaScript handlers on one tape, and collects what they wrote.

use super::access::{JobAccess, Running, Shared};
use super::read::Answer;
use super::strays::Strays;
use super::tape::Tape;
use super::{Instance, bindings};
use crate::error::Result;
use crate::fold::{Definition, Failure, Handlers, Job, Outcome, Stray};
use crate::runtime::Pending;
use crate::source::emit_raw;
use crate::state::Writes;
use crate::state::limits::ROW_BYTES;
use crate::value::{Sink, json};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, unbounded};
use futures::future::{Either, select};
use futures::stream::BufferUnordered;
use js_sys::Promise;
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

// Before each event, the tape has the handler's number shifted past these flags.
const ENDS_BLOCK: usize = 1;
const ENDS_WRITES: usize = 2;
const FLAG_BITS: u32 = 2;

/// Reads past this many wait their turn.
const MAX_READS_AT_ONCE: usize = 256;

pub struct JsHandlers {
    handlers: Rc<bindings::Handlers>,
    shared: Rc<Shared>,
    strays: Rc<Strays>,
    _on_stray: Closure<dyn FnMut(JsValue)>,
    _instance: Rc<Instance>,
}

/// What the runtime in JavaScript has to know of a definition, as JSON.
fn layout(definition: &Definition) -> String {
    let entities = definition.schema.entities().iter().map(|entity| {
        let fields: Vec<_> = entity.fields.iter().map(|field| (&field.name, field.ty.to_string())).collect();
        format!(r#"{{"name":{},"fields":{},"key":{}}}"#, json(&entity.name), json(&fields), json(&entity.key))
    });
    let entities = entities.collect::<Vec<_>>().join(",");
    // A route's handler has the route's number, and the one for undecodable logs comes last.
    let keys: Vec<_> = definition.handler_of.iter().map(Option::as_deref).chain([Some("undecodable")]).collect();
    format!(r#"{{"entities":[{entities}],"handlers":{},"maxRowBytes":{ROW_BYTES}}}"#, json(&keys))
}

impl JsHandlers {
    pub(super) fn new(instance: Rc<Instance>, definition: Rc<Definition>) -> Self {
        let handlers = Rc::new(instance.0.handlers(&layout(&definition)));
        let (shared, strays) = (Rc::new(Shared::new(definition.clone())), Rc::<Strays>::default());
        let heard = strays.clone();
        let on_stray = Closure::<dyn FnMut(JsValue)>::new(move |report: JsValue| {
            heard.hear(&definition, (!report.is_null()).then(|| report.unchecked_into()));
        });
        handlers.on_stray(on_stray.as_ref());
        Self { handlers, shared, strays, _on_stray: on_stray, _instance: instance }
    }
}

impl Drop for JsHandlers {
    fn drop(&mut self) {
        self.handlers.on_stray(&JsValue::UNDEFINED);
    }
}

impl Handlers for JsHandlers {
    fn run(&self, job: Job) -> Pending<Outcome> {
        self.strays.note_job(&job);
        Box::pin(run(self.handlers.clone(), self.shared.clone(), job))
    }

    fn has_stray(&self) -> bool {
        self.strays.any()
    }

    fn take_stray(&self) -> Option<Stray> {
        self.strays.take()
    }

    fn release(&self) -> Result<Option<Writes>> {
        self.shared.write(&self.handlers.release())?;
        Ok((self.handlers.held() == 0).then(|| self.shared.open.take()))
    }

    fn forget(&self) {
        self.shared.open.take();
        self.handlers.forget();
    }
}

/// Keeps the tape in place for as long as JavaScript may read it.
struct Started {
    run: bindings::Run,
    tape: Tape,
    shared: Rc<Shared>,
}

impl Drop for Started {
    fn drop(&mut self) {
        self.run.abandon();
        self.shared.spare_tape.set(std::mem::take(&mut self.tape));
    }
}

async fn run(handlers: Rc<bindings::Handlers>, shared: Rc<Shared>, job: Job) -> Outcome {
    crate::web::storage::until_safe_to_hang().await;
    if shared.dictionary.borrow().is_full() && handlers.held() == 0 && shared.open.borrow().is_empty() {
        shared.dictionary.take();
        // Cached rows would keep the old addresses alive.
        handlers.forget();
    }
    let mut tape = shared.spare_tape.take();
    let handle = tape.write(&mut shared.dictionary.borrow_mut(), &mut |sink| emit(&shared.definition, &job, sink));
    let (deliveries, holds, runtime) = (job.deliveries.len(), job.is_history, job.runtime.clone());
    let (reads, asked) = unbounded();
    let running = Rc::new(Running::new(shared.clone(), job, reads));
    let run = handlers.start(JobAccess::new(running.clone()), handle, deliveries, holds);
    let started = Started { run, tape, shared: shared.clone() };

    let mut answers = asked.buffer_unordered(MAX_READS_AT_ONCE);
    let outcome = loop {
        let progress = match started.run.proceed().dyn_into::<Promise>() {
            Ok(promise) => answer_reads(&started.run, &shared, &mut answers, promise).await,
            Err(progress) => progress,
        };
        if !progress.is_undefined() {
            break progress;
        }
        runtime.pause().await;
        crate::web::storage::until_safe_to_hang().await;
    };
    match outcome.as_f64() {
        Some(delivered) => Outcome {
            delivered: delivered as usize,
            writes: running.sealed.take(),
            held: handlers.burden(),
            held_bytes: handlers.held_bytes() + shared.open.borrow().bytes(),
            failure: None,
        },
        None => {
            let failure: bindings::Failure = outcome.unchecked_into();
            let failure = Failure { delivery: failure.delivery(), message: failure.message() };
            Outcome { failure: Some(failure), ..Outcome::default() }
        }
    }
}

/// Until `outcome` settles. The calls live in `answers`, so dropping that cancels them.
async fn answer_reads(
    run: &bindings::Run,
    shared: &Shared,
    answers: &mut BufferUnordered<UnboundedReceiver<Pending<Answer>>>,
    outcome: Promise,
) -> JsValue {
    let mut outcome = JsFuture::from(outcome);
    loop {
        match select(&mut outcome, answers.next()).await {
            Either::Left((outcome, _)) => return outcome.expect("a run reports what its handlers throw"),
            Either::Right((answer, _)) => answer.expect("the running job holds the sender").give(run, shared),
        }
    }
}

fn emit(definition: &Definition, job: &Job, sink: &mut dyn Sink) {
    for entity in 0..definition.schema.entities().len() {
        sink.number(job.state.borrow().rows(entity) as f64);
    }
    for (index, delivery) in job.deliveries.iter().enumerate() {
        let flags = match job.deliveries.get(index + 1) {
            Some(next) if next.block == delivery.block => 0,
            _ if job.is_history => ENDS_BLOCK,
            _ => ENDS_BLOCK | ENDS_WRITES,
        };
        let handler = delivery.route.unwrap_or(definition.handler_of.len());
        sink.number((handler << FLAG_BITS | flags) as f64);
        let block = &job.blocks[delivery.block];
        match delivery.route {
            Some(route) => definition.contracts.emit(route, block, &block.logs[delivery.log], sink),
            None => emit_raw(block, &block.logs[delivery.log], sink),
        }
    }
}
