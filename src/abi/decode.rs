//! Walks ABI-encoded data, either to check it or to stream it into a sink.

use super::types::{Kind, Tuple, Type, WORD};
use crate::chain::{Address, U256};
use crate::value::{Integer, Names, Sink};

/// Solidity's output is read once. Offsets that overlap may read it this many times over, and no more.
const REREADS: usize = 4;

struct Decoder<'s> {
    /// Bytes that may still be read.
    budget: usize,
    sink: Option<&'s mut dyn Sink>,
}

/// Whether `data` holds a value for each type.
pub fn check(types: &[Type], data: &[u8]) -> bool {
    Decoder::new(data, None).sequence(&mut types.iter(), data).is_some()
}

/// Emits the value whose head is at `at`, in data that passed [`check`].
pub fn emit(ty: &Type, data: &[u8], at: usize, sink: &mut dyn Sink) {
    match data.get(at..).and_then(<[u8]>::first_chunk) {
        Some(word) if !ty.is_hashed() => emit_word(&ty.kind, word, sink),
        _ => _ = Decoder::new(data, Some(sink)).value(ty, data, at),
    }
}

/// Bits outside the declared width are cut, as the contract itself would cut them.
pub fn emit_word(kind: &Kind, word: &[u8; WORD], sink: &mut dyn Sink) {
    match *kind {
        Kind::Address => sink.address(&Address::from_word(word.into())),
        Kind::Bool => sink.bool(word[WORD - 1] != 0),
        Kind::FixedBytes(len) => sink.bytes(&word[..len]),
        Kind::Integer { signed, bits } => {
            let negative = signed && word[WORD - bits / 8] >= 0x80;
            let mut limbs = [0; 4];
            for (nth, (limb, bytes)) in limbs.iter_mut().zip(word.as_chunks().0.iter().rev()).enumerate() {
                let spare = u64::MAX.unbounded_shl(bits.saturating_sub(64 * nth) as u32);
                *limb = if negative { u64::from_be_bytes(*bytes) | spare } else { u64::from_be_bytes(*bytes) & !spare };
            }
            let value = U256::from_limbs(limbs);
            sink.integer(Integer { negative, magnitude: if negative { value.wrapping_neg() } else { value } }, bits);
        }
        // Only a topic holds one of these in a word: its hash.
        Kind::Bytes | Kind::String | Kind::Array(..) | Kind::Tuple(_) => sink.bytes(word),
    }
}

pub fn open(names: Option<&Names>, len: usize, sink: &mut dyn Sink) {
    match names {
        Some(names) => sink.record(names),
        None => sink.list(len),
    }
}

/// The bytes of a lone `bytes` or `string`.
pub fn lone_bytes(data: &[u8]) -> Option<&[u8]> {
    let body = data.get(size(data)?..)?;
    body.get(WORD..)?.get(..size(body)?)
}

/// An offset or a length.
fn size(data: &[u8]) -> Option<usize> {
    let (high, low) = data.first_chunk::<WORD>()?.split_last_chunk()?;
    (high == [0; WORD - 4]).then(|| u32::from_be_bytes(*low) as usize)
}

impl<'s> Decoder<'s> {
    fn new(data: &[u8], sink: Option<&'s mut dyn Sink>) -> Self {
        Self { budget: data.len().saturating_mul(REREADS), sink }
    }

    fn take<'d>(&mut self, data: &'d [u8], len: usize) -> Option<&'d [u8]> {
        self.budget = self.budget.checked_sub(len)?;
        data.get(..len)
    }

    fn size(&mut self, data: &[u8]) -> Option<usize> {
        size(self.take(data, WORD)?)
    }

    fn sequence(&mut self, types: &mut dyn Iterator<Item = &Type>, frame: &[u8]) -> Option<()> {
        let mut at = 0;
        for ty in types {
            self.value(ty, frame, at)?;
            at += ty.head;
        }
        Some(())
    }

    /// Offsets count from the start of `frame`.
    fn value(&mut self, ty: &Type, frame: &[u8], at: usize) -> Option<()> {
        let mut data = frame.get(at..)?;
        if ty.dynamic {
            data = frame.get(self.size(data)?..)?;
        } else if self.sink.is_none() {
            return self.take(data, ty.head).map(drop);
        }
        match &ty.kind {
            Kind::Bytes | Kind::String => {
                let len = self.size(data)?;
                // Old compilers leave out the padding.
                let bytes = self.take(&data[WORD..], len)?;
                match (&mut self.sink, &ty.kind) {
                    // The strict check is several times as fast as the one that replaces.
                    (Some(sink), Kind::String) => match str::from_utf8(bytes) {
                        Ok(text) => sink.text(text),
                        Err(_) => sink.text(&String::from_utf8_lossy(bytes)),
                    },
                    (Some(sink), _) => sink.bytes(bytes),
                    (None, _) => {}
                }
                Some(())
            }
            Kind::Array(element, fixed) => {
                let (len, frame) = match fixed {
                    Some(len) => (*len, data),
                    None => (self.size(data)?, &data[WORD..]),
                };
                frame.get(..len.checked_mul(element.head)?)?;
                self.container(None, len, &mut std::iter::repeat_n(&**element, len), frame)
            }
            Kind::Tuple(Tuple { types, names }) => self.container(names.as_ref(), types.len(), &mut types.iter(), data),
            kind => {
                let word = self.take(data, WORD)?.first_chunk()?;
                self.sink.as_mut().map(|sink| emit_word(kind, word, *sink))
            }
        }
    }

    fn container(
        &mut self,
        names: Option<&Names>,
        len: usize,
        types: &mut dyn Iterator<Item = &Type>,
        frame: &[u8],
    ) -> Option<()> {
        if let Some(sink) = &mut self.sink {
            open(names, len, *sink);
        }
        self.sequence(types, frame)?;
        if let Some(sink) = &mut self.sink {
            sink.end();
        }
        Some(())
    }
}
