//! Which generations there are and which slots name them, as a plain value. Every change makes a new one.

use crate::error::{Code, Result};
use crate::store::record::Format;
use serde::{Deserialize, Serialize};

pub const REGISTRY: Format = Format { kind: "registry", migrations: &[] };

const MOST_REJECTED: usize = 32;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    /// Oldest first.
    pub generations: Vec<Record>,
    /// Digests, oldest first. A stream outlives its generations until it is reclaimed.
    pub streams: Vec<String>,
    pub slots: Slots,
    /// A page brought the successor, rather than a call to `generations.add`.
    successor_is_deploy: bool,
    /// What an explicit revert has turned away from. It is remembered after the generation has gone.
    rejected: Vec<String>,
}

/// `canonical` answers reads, `successor` is catching up to replace it, and `predecessor` is the way back.
#[derive(Clone, Debug, PartialEq, Copy, Eq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Slot {
    Canonical,
    Successor,
    Predecessor,
}

/// The id of the generation in each slot.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct Slots {
    pub canonical: Option<String>,
    pub successor: Option<String>,
    pub predecessor: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    pub stream: String,
    pub has_code: bool,
    /// Of its code and definition.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    pub promotion: Promotion,
    pub most_generations: usize,
    pub most_streams: usize,
    pub reclaims: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promotion {
    OnCatchUp,
    Immediate,
    Manual,
}

impl Default for Policy {
    fn default() -> Self {
        Self { promotion: Promotion::OnCatchUp, most_generations: 4, most_streams: 3, reclaims: true }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Offer {
    /// A page has loaded with the processor.
    Deploy,
    /// `generations.add`.
    Explicit,
    /// A tab has come back, which counts only where there is no generation.
    Reattach,
}

impl Registry {
    pub fn find(&self, id: &str) -> Option<&Record> {
        self.generations.iter().find(|record| record.id == id)
    }

    pub fn slot_of(&self, id: &str) -> Option<Slot> {
        let Slots { canonical, successor, predecessor } = &self.slots;
        [(canonical, Slot::Canonical), (successor, Slot::Successor), (predecessor, Slot::Predecessor)]
            .into_iter()
            .find_map(|(named, slot)| (named.as_deref() == Some(id)).then_some(slot))
    }

    pub fn offer(&self, record: Record, offer: Offer, policy: Policy) -> Result<Self> {
        let (mut next, id) = (self.clone(), record.id.clone());
        let rejected = self.rejected.contains(&id);
        match (self.slot_of(&id), offer) {
            _ if self.slots.canonical.is_none() => next.slots.canonical = Some(id.clone()),
            (_, Offer::Reattach) => return Ok(next),
            (Some(Slot::Canonical), _) => {
                // The deploy that brought the successor has been rolled back, or its edit undone.
                if offer == Offer::Deploy && self.successor_is_deploy && policy.promotion != Promotion::Manual {
                    next.drop_successor();
                }
                return Ok(next);
            }
            (_, Offer::Deploy) if rejected => return Ok(next),
            (Some(Slot::Successor), _) => {}
            _ => {
                next.drop_successor();
                next.slots.successor = Some(id.clone());
                next.successor_is_deploy = offer == Offer::Deploy;
            }
        }
        next.rejected.retain(|other| *other != id);
        if self.find(&id).is_none() {
            next.register(record, policy)?;
        }
        if policy.promotion == Promotion::Immediate {
            next = next.promote(&id)?;
        }
        Ok(next)
    }

    pub fn promote(&self, id: &str) -> Result<Self> {
        let age = |id: &str| self.generations.iter().position(|record| record.id == id);
        let Some(target) = age(id) else {
            return Err(
                Code::UnknownGeneration.error(format!("There is no generation '{id}'. See `generations.list()`."))
            );
        };
        let (mut next, slot) = (self.clone(), self.slot_of(id));
        if slot == Some(Slot::Canonical) {
            return Ok(next);
        }
        let left = next.slots.canonical.replace(id.to_string());
        next.slots.successor.take_if(|successor| successor == id);
        next.rejected.retain(|other| other != id);
        let goes_back = match slot {
            Some(Slot::Successor) => false,
            _ if self.rejected.iter().any(|other| other == id) => false,
            Some(_) => true,
            None => left.as_deref().and_then(age).is_some_and(|left| target < left),
        };
        if goes_back {
            next.rejected.extend(left.clone());
            next.rejected.drain(..next.rejected.len().saturating_sub(MOST_REJECTED));
        }
        next.slots.predecessor = left;
        Ok(next)
    }

    /// The generations that no slot names, newest first.
    pub fn unslotted(&self) -> Vec<String> {
        let ids = self.generations.iter().rev().map(|record| &record.id);
        ids.filter(|id| self.slot_of(id).is_none()).cloned().collect()
    }

    /// The streams that no generation is on.
    pub fn unused_streams(&self) -> Vec<String> {
        let unused = |digest: &&String| self.generations.iter().all(|record| record.stream != **digest);
        self.streams.iter().filter(unused).cloned().collect()
    }

    /// Less these generations and streams.
    pub fn without(&self, gone: &[String]) -> Self {
        let mut next = self.clone();
        next.generations.retain(|record| !gone.contains(&record.id));
        next.streams.retain(|digest| !gone.contains(digest));
        next
    }

    fn drop_successor(&mut self) {
        if let Some(id) = self.slots.successor.take().filter(|id| self.slot_of(id).is_none()) {
            *self = self.without(&[id]);
        }
    }

    fn register(&mut self, record: Record, policy: Policy) -> Result<()> {
        if !self.streams.contains(&record.stream) {
            self.streams.push(record.stream.clone());
        }
        self.generations.push(record);
        let fits = |registry: &Self| {
            registry.generations.len() <= policy.most_generations && registry.streams.len() <= policy.most_streams
        };
        if fits(self) {
            return Ok(());
        }
        let (unslotted, mut reclaimed) = (self.unslotted(), self.without(&self.unslotted()));
        let unused = reclaimed.unused_streams();
        reclaimed = reclaimed.without(&unused);
        if policy.reclaims && fits(&reclaimed) {
            *self = reclaimed;
            return Ok(());
        }
        let (most, kind) = match self.generations.len() > policy.most_generations {
            true => (policy.most_generations, "generations"),
            false => (policy.most_streams, "streams"),
        };
        let cure = match unslotted.is_empty() && unused.is_empty() {
            true => "A slot needs each of them, so nothing can be deleted: raise `caps`.".to_string(),
            false => format!(
                "Raise `caps`, or call `generations.reclaim()`, which would delete generations [{}] and streams [{}].",
                unslotted.join(", "),
                unused.join(", ")
            ),
        };
        Err(Code::CapReached.error(format!("This indexer has reached its cap of {most} {kind}. {cure}")))
    }
}
