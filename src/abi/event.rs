use super::item::{Item, Wanted, items};
use super::types::{Tuple, Type};
use super::{decode, encode, invalid, signature};
use crate::chain::{B256, Log};
use crate::error::Result;
use crate::value::Sink;
use alloy_primitives::keccak256;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    name: String,
    signature: String,
    selector: Option<B256>,
    params: Vec<EventParam>,
    /// Of all parameters.
    args: Tuple,
    topic_count: usize,
    head: usize,
    /// The types in the data, if any is dynamic.
    dynamic: Option<Vec<Type>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventParam {
    /// May be empty.
    pub name: String,
    /// Canonical.
    pub ty: String,
    /// Its index in a log's topics, if it is indexed.
    pub topic: Option<usize>,
    /// The log holds only its hash.
    pub hashed: bool,
    /// Where its head lies in a log's data, if it is not indexed.
    pub offset: usize,
}

impl Event {
    /// The events of an ABI in any form. Of those that differ only in parameter names, the first counts.
    pub fn all_of(abi: &Value) -> Result<Vec<Event>> {
        let mut events: Vec<Event> = Vec::new();
        for item in items(abi, Wanted::Events)? {
            let event = Self::new(item)?;
            if !events.iter().any(|known| known.has_layout_of(&event)) {
                events.push(event);
            }
        }
        Ok(events)
    }

    /// A name as it is, or a signature in any spelling as [`Event::signature`] gives it.
    pub fn canonical_label(label: &str) -> String {
        signature::canonical(label)
    }

    fn new(item: Item) -> Result<Self> {
        let mut topic_count = usize::from(!item.anonymous);
        let mut head = 0usize;
        let (mut params, mut data) = (Vec::new(), Vec::new());
        for input in &item.inputs {
            params.push(EventParam {
                name: input.name.clone(),
                ty: input.ty.name.clone(),
                topic: input.indexed.then_some(topic_count),
                hashed: input.indexed && input.ty.is_hashed(),
                offset: head,
            });
            if input.indexed {
                topic_count += 1;
            } else {
                head = head.saturating_add(input.ty.head);
                data.push(input.ty.clone());
            }
        }
        let args = Tuple::of(item.inputs);
        let signature = format!("{}{}", item.name, args.name());
        if topic_count > 4 {
            let limit = "an event has at most three, or four if it is anonymous";
            return Err(invalid(format!("event {signature} has too many indexed parameters: {limit}")));
        }
        let selector = (!item.anonymous).then(|| keccak256(&signature));
        let dynamic = data.iter().any(|ty| ty.dynamic).then_some(data);
        Ok(Self { name: item.name, signature, selector, params, args, topic_count, head, dynamic })
    }

    fn has_layout_of(&self, other: &Self) -> bool {
        (&self.signature, self.selector) == (&other.signature, other.selector)
            && self.params.iter().zip(&other.params).all(|(own, other)| own.topic == other.topic)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn signature(&self) -> &str {
        &self.signature
    }

    /// The first topic. None if the event is anonymous.
    pub fn selector(&self) -> Option<B256> {
        self.selector
    }

    pub fn params(&self) -> &[EventParam] {
        &self.params
    }

    /// A parameter by its name, or by its position in decimal.
    pub fn param(&self, key: &str) -> Option<usize> {
        let named = self.params.iter().position(|param| param.name == key && !key.is_empty());
        named.or_else(|| key.parse().ok().filter(|position| *position < self.params.len()))
    }

    pub fn topic_count(&self) -> usize {
        self.topic_count
    }

    /// The fewest bytes of data that decode.
    pub fn min_data_len(&self) -> usize {
        self.head
    }

    /// Whether the log has this event's shape. Its first topic is the caller's to compare.
    pub fn decodes(&self, log: &Log) -> bool {
        log.topics.len() == self.topic_count
            && match &self.dynamic {
                Some(types) => decode::check(types, &log.data),
                // Shape is all that tells an anonymous event from any other, so it gets no slack.
                None if self.selector.is_none() => log.data.len() == self.head,
                None => log.data.len() >= self.head,
            }
    }

    /// A record, or a list where a name is missing. The log must be one that the event [decodes](Self::decodes).
    pub fn emit_args(&self, log: &Log, sink: &mut dyn Sink) {
        decode::open(self.args.names.as_ref(), self.params.len(), sink);
        for param in 0..self.params.len() {
            self.emit_arg(param, log, sink);
        }
        sink.end();
    }

    pub fn emit_arg(&self, param: usize, log: &Log, sink: &mut dyn Sink) {
        let (ty, param) = (&self.args.types[param], &self.params[param]);
        match param.topic.map(|topic| log.topics.get(topic)) {
            Some(Some(topic)) => decode::emit_word(&ty.kind, topic, sink),
            Some(None) => sink.absent(),
            None => decode::emit(ty, &log.data, param.offset, sink),
        }
    }

    /// The topics of a log with these arguments, by name or in a list, and then its data.
    pub fn encode(&self, args: &Value) -> Result<Vec<Vec<u8>>> {
        let (mut parts, mut plain) = (Vec::from_iter(self.selector.map(|selector| selector.to_vec())), Vec::new());
        for (position, (param, ty)) in self.params.iter().zip(&self.args.types).enumerate() {
            let value = args.get(position).or(args.get(&*crate::value::escaped(&param.name)));
            let place =
                format!("args.{}", if param.name.is_empty() { position.to_string() } else { param.name.clone() });
            let value = value.ok_or_else(|| invalid(format!("{place} is missing")))?;
            match param.topic {
                Some(_) => parts.push(encode::topic(ty, value).map_err(|error| error.at(&place))?.to_vec()),
                None => {
                    // Alone first, so that an error names it.
                    encode::body(ty, value, &place, &mut Vec::new())?;
                    plain.push((ty, value));
                }
            }
        }
        let mut data = Vec::new();
        encode::sequence(&plain, "args", &mut data)?;
        parts.push(data);
        Ok(parts)
    }

    /// A string or bytes is hashed; an array or a tuple is given as its hash.
    pub fn topic_of(&self, param: usize, value: &Value) -> Result<B256> {
        encode::topic(&self.args.types[param], value)
    }
}
