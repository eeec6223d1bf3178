//! Opens and lets go of folds and streams, so that they follow the slots.

use super::{Generations, Processor, Registry, Slot};
use crate::contract_call::CallCache;
use crate::error::Result;
use crate::fold::{Definition, Fold, Inputs};
use crate::stream::Stream;
use futures::future::join;
use std::rc::Rc;

pub type Opened = Rc<Fold>;

impl Generations {
    /// Adds to `opened` the folds that `registry` wants held, and that are not.
    pub(super) async fn open_slotted(
        &self,
        registry: &Registry,
        at_hand: Option<&Processor>,
        mut opened: Vec<Opened>,
    ) -> Vec<Opened> {
        for record in &registry.generations {
            let (id, Some(slot)) = (&record.id, registry.slot_of(&record.id)) else { continue };
            if self.fold(id).is_some()
                || opened.iter().any(|fold| fold.id() == *id)
                || (slot == Slot::Predecessor && !crate::stream::is_pushed(&self.database, &record.stream).await)
            {
                continue;
            }
            match self.open(registry, id, at_hand.filter(|processor| processor.id == *id)).await {
                Ok(fold) => opened.push(fold),
                Err(error) => self.note_fault(id, Some(error)),
            }
        }
        opened
    }

    pub(super) async fn open(&self, registry: &Registry, id: &str, processor: Option<&Processor>) -> Result<Opened> {
        let definition = match processor {
            Some(processor) => processor.definition.clone(),
            None => self.builder.definition(&self.database, id).await?,
        };
        let inputs = Box::pin(async {
            let stream = self.stream(&definition).await;
            Inputs { calls: Box::new(CallCache::new(&self.calls, &stream, &registry.streams)), timeline: stream }
        });
        let observer = self.hooks.fold_updated.clone();
        let fold = Fold::open(id.into(), definition.clone(), self.database.clone(), inputs, observer).await?;
        self.any_fold_changed.follow(fold.changed());
        if self.recovering {
            fold.be_careful();
        }
        self.equip(&fold, processor);
        Ok(fold)
    }

    pub(super) fn equip(&self, fold: &Fold, processor: Option<&Processor>) {
        let processor = processor.filter(|_| fold.lacks_handlers());
        if let Some(handlers) = processor.and_then(|processor| processor.handlers(fold.definition())) {
            fold.set_handlers(Ok(handlers));
        }
    }

    pub(super) fn install(&self, registry: Registry, opened: Vec<Opened>) {
        let before = self.canonical();
        self.faults.borrow_mut().retain(|(id, _)| registry.find(id).is_some());
        self.registry.replace(registry);
        opened.into_iter().for_each(|fold| self.hold(fold));
        for fold in self.folds() {
            // Whoever feeds a pushed stream cannot be asked for it again, so its fold keeps up.
            let stays = self
                .slot_of(fold.id())
                .is_some_and(|slot| slot != Slot::Predecessor || fold.timeline().progress().is_pushed);
            if !stays {
                fold.save_last();
                self.note_fault(fold.id(), fold.halt_error());
                self.held.borrow_mut().retain(|(other, _)| other.id() != fold.id());
            }
        }
        let live = self.streams_in_use();
        self.close_streams(|stream| !live.iter().any(|live| live.digest() == stream.digest()));
        if before.as_ref().map(Rc::as_ptr) != self.canonical().as_ref().map(Rc::as_ptr) {
            (self.hooks.canonical_changed)();
        }
        self.changed.raise();
    }

    pub(super) fn close_streams(&self, closing: impl Fn(&Stream) -> bool) {
        self.streams.borrow_mut().extract_if(.., |stream| closing(stream)).for_each(|stream| stream.close());
    }

    pub(super) fn note_fault(&self, id: &str, error: Option<crate::error::Error>) {
        let mut faults = self.faults.borrow_mut();
        faults.retain(|(faulty, _)| faulty != id);
        faults.extend(error.map(|error| (id.to_string(), error)));
    }

    /// Its state is served at once, even if its code turns out not to build.
    fn hold(&self, fold: Rc<Fold>) {
        let (builder, database, own) = (self.builder.clone(), self.database.clone(), fold.clone());
        let task = self.database.runtime.start(Box::pin(async move {
            let building = async {
                if own.lacks_handlers() {
                    let built = builder
                        .rebuild(&database, own.id())
                        .await
                        .map(|processor| processor.handlers(own.definition()));
                    built
                        .transpose()
                        .filter(|_| own.lacks_handlers())
                        .into_iter()
                        .for_each(|built| own.set_handlers(built));
                }
            };
            join(building, own.clone().run()).await;
        }));
        self.note_fault(fold.id(), None);
        self.held.borrow_mut().push((fold, task));
    }

    async fn stream(&self, definition: &Definition) -> Rc<Stream> {
        let source = definition.contracts.source();
        let open = self.streams.borrow().iter().find(|stream| stream.digest() == source.digest()).cloned();
        if let Some(stream) = open {
            return stream;
        }
        let stream = Stream::open(self.database.clone(), source.clone()).await;
        self.any_timeline_changed.follow(stream.changed());
        self.streams.borrow_mut().push(stream.clone());
        stream
    }
}
