//! The addresses and record shapes that JavaScript has been given, by their numbers there.

use crate::chain::Address;
use crate::value::Names;
use foldhash::HashMap;

const MAX_ADDRESSES: usize = 200_000;
const MAX_SHAPES: usize = 10_000;

#[derive(Default)]
pub struct Dictionary {
    addresses: Vec<Address>,
    /// As integers, which are hashed and compared with no call.
    numbers: HashMap<(u32, u32, u32, u32, u32), u32>,
    /// By the address of the constants or else the names, which are kept so that nothing else can have it.
    pub shapes: HashMap<usize, (u32, Names)>,
}

impl Dictionary {
    pub fn is_full(&self) -> bool {
        self.addresses.len() > MAX_ADDRESSES || self.shapes.len() > MAX_SHAPES
    }

    pub fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    /// Between two chunks the table drops out of the processor's cache, and each lookup would wait for memory twice.
    /// Reading it through first costs far less, unless the lookups are few.
    pub fn prepare_for(&self, lookups: usize) {
        if self.numbers.len() < lookups * 16 {
            std::hint::black_box(self.numbers.values().fold(0, |all, number| all ^ number));
        }
    }

    #[inline(always)]
    pub fn number(&mut self, address: Address) -> u32 {
        let part = |at: usize| u32::from_ne_bytes(address.as_chunks().0[at]);
        let key = (part(0), part(1), part(2), part(3), part(4));
        self.numbers.get(&key).copied().unwrap_or_else(|| {
            self.numbers.insert(key, self.addresses.len() as u32);
            self.addresses.push(address);
            self.addresses.len() as u32 - 1
        })
    }
}
