//! Writes values for src/js/runtime/tape.ts to read straight from wasm memory.
//!
//! Each value is a 32-bit cell, with a tag in its low bits and a payload above. Floats and the limbs of bigints are in
//! a run of 64-bit words, hex in one string and other text in another, each taken in order. Apart from text, hex is
//! decoded at the speed of a copy. A tape starts with a header of eleven cells: the index of the first word; the address
//! and length of the text, the hex, the new addresses and the new shapes; and how many addresses and shapes the
//! dictionary had before.

use super::dictionary::Dictionary;
use crate::chain::{Address, B256};
use crate::value::{Integer, Names, Sink, write_json};

const HEADER_CELLS: usize = 11;
const TAG_BITS: u32 = 4;
const MAX_PAYLOAD: u32 = u32::MAX >> TAG_BITS;

enum Tag {
    Absent,
    Null,
    Bool,
    /// A whole number that is its own payload.
    Small,
    Float,
    /// Payload: the number of limbs after the first, and then a bit for the sign. The highest limb comes first.
    Bigint,
    /// Payload: the length in UTF-16 units, as for `Json`.
    Text,
    Json,
    Address,
    List,
    Record,
    /// Payload: the length.
    Hex,
    /// Payload: where in the hex it starts.
    HashAgain,
}

#[derive(Default)]
pub struct Tape {
    cells: Vec<u32>,
    words: Vec<u64>,
    text: Vec<u8>,
    hex: Vec<u8>,
    /// The cells that are yet to be given their numbers.
    addresses: Vec<(usize, Address)>,
    new_addresses: Vec<u8>,
    /// On each line, a JSON array of the names and the constants.
    new_shapes: Vec<u8>,
}

impl Tape {
    /// Replaces what the tape holds, and gives its handle. JavaScript must open it before the next tape is written,
    /// and can read it for as long as it is left alone.
    #[inline(never)]
    pub fn write(&mut self, dictionary: &mut Dictionary, emit: &mut dyn FnMut(&mut dyn Sink)) -> u32 {
        let known = [dictionary.addresses().len(), dictionary.shapes.len()];
        self.cells.clear();
        self.cells.resize(HEADER_CELLS, 0);
        self.words.clear();
        self.text.clear();
        self.hex.clear();
        self.new_addresses.clear();
        self.new_shapes.clear();
        emit(&mut Writer { tape: self, dictionary, hashes: [None; 2] });
        self.number_addresses(dictionary);
        let header: [usize; HEADER_CELLS] = [
            self.words.as_ptr() as usize / size_of::<u64>(),
            self.text.as_ptr() as usize,
            self.text.len(),
            self.hex.as_ptr() as usize,
            self.hex.len(),
            self.new_addresses.as_ptr() as usize,
            self.new_addresses.len(),
            self.new_shapes.as_ptr() as usize,
            self.new_shapes.len(),
            known[0],
            known[1],
        ];
        self.cells[..HEADER_CELLS].copy_from_slice(&header.map(|cell| cell as u32));
        (self.cells.as_ptr() as usize / size_of::<u32>()) as u32
    }

    #[inline(never)]
    fn number_addresses(&mut self, dictionary: &mut Dictionary) {
        let known = dictionary.addresses().len();
        dictionary.prepare_for(self.addresses.len());
        for (cell, address) in self.addresses.drain(..) {
            self.cells[cell] |= dictionary.number(address) << TAG_BITS;
        }
        dictionary.addresses()[known..].iter().for_each(|new| push_hex(&mut self.new_addresses, new.as_slice()));
    }
}

struct Writer<'a> {
    tape: &'a mut Tape,
    dictionary: &'a mut Dictionary,
    /// The last two, and where they start: those of an event's block and transaction often come again in the next.
    hashes: [Option<(B256, usize)>; 2],
}

impl Writer<'_> {
    fn cell(&mut self, tag: Tag, payload: usize) {
        assert!(payload <= MAX_PAYLOAD as usize, "the limits on logs and rows keep every length below this");
        self.tape.cells.push((payload as u32) << TAG_BITS | tag as u32);
    }

    fn string(&mut self, tag: Tag, value: &str) {
        self.tape.text.extend_from_slice(value.as_bytes());
        self.cell(tag, utf16_len(value));
    }

    fn shape(&mut self, identity: &Names, names: &[String], constants: &[String]) {
        let next = self.dictionary.shapes.len() as u32;
        let (id, _) = *self.dictionary.shapes.entry(identity.as_ptr() as usize).or_insert_with(|| {
            write_json(&mut self.tape.new_shapes, &[names, constants]);
            self.tape.new_shapes.push(b'\n');
            (next, identity.clone())
        });
        self.cell(Tag::Record, id as usize);
    }
}

/// Without decoding: each first byte is a unit, and that of a four-byte character two.
fn utf16_len(text: &str) -> usize {
    text.bytes().map(|byte| usize::from(byte & 0xc0 != 0x80) + usize::from(byte >= 0xf0)).sum()
}

fn push_hex(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(b"0x");
    let start = out.len();
    out.resize(start + bytes.len() * 2, 0);
    const_hex::encode_to_slice(bytes, &mut out[start..]).expect("sized above");
}

impl Sink for Writer<'_> {
    fn absent(&mut self) {
        self.cell(Tag::Absent, 0);
    }

    fn null(&mut self) {
        self.cell(Tag::Null, 0);
    }

    fn bool(&mut self, value: bool) {
        self.cell(Tag::Bool, value.into());
    }

    fn number(&mut self, value: f64) {
        let small = value as u32;
        if small <= MAX_PAYLOAD && f64::from(small) == value {
            return self.cell(Tag::Small, small as usize);
        }
        self.tape.words.push(value.to_bits());
        self.cell(Tag::Float, 0);
    }

    fn bigint(&mut self, value: Integer) {
        let limbs = value.magnitude.as_limbs();
        let highest = limbs.iter().rposition(|limb| *limb != 0).unwrap_or(0);
        self.tape.words.extend(limbs[..=highest].iter().rev());
        self.cell(Tag::Bigint, highest << 1 | usize::from(value.negative));
    }

    fn bytes(&mut self, value: &[u8]) {
        push_hex(&mut self.tape.hex, value);
        self.cell(Tag::Hex, 2 + value.len() * 2);
    }

    fn hash(&mut self, value: &B256) {
        self.hashes.swap(0, 1);
        match &self.hashes[1] {
            Some((earlier, start)) if earlier == value && *start <= MAX_PAYLOAD as usize => {
                self.cell(Tag::HashAgain, *start)
            }
            _ => {
                self.hashes[1] = Some((*value, self.tape.hex.len()));
                self.bytes(value.as_slice());
            }
        }
    }

    fn address(&mut self, value: &Address) {
        self.tape.addresses.push((self.tape.cells.len(), *value));
        self.cell(Tag::Address, 0);
    }

    fn text(&mut self, value: &str) {
        self.string(Tag::Text, value);
    }

    fn json(&mut self, text: &str) {
        self.string(Tag::Json, text);
    }

    fn list(&mut self, len: usize) {
        self.cell(Tag::List, len);
    }

    fn record(&mut self, names: &Names) {
        self.shape(names, names, &[]);
    }

    fn event(&mut self, names: &Names, labels: &Names) {
        self.shape(labels, names, labels);
    }

    fn end(&mut self) {}
}
