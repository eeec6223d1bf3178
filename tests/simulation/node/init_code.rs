//! Just enough of an EVM to run straight-line init code. Contracts are the test's own functions.

use tabfold::chain::{Address, B256, CallOutcome, U256};

/// Takes an address, data and gas. `None` where the gas runs out.
type Call<'a> = &'a dyn Fn(Address, &[u8], u64) -> Option<CallOutcome>;

/// The block that the code sees, the gas that it has, and the contracts that it can call.
pub struct Machine<'a> {
    pub number: u64,
    pub timestamp: u64,
    pub gas: u64,
    pub call: Call<'a>,
}

impl Machine<'_> {
    /// What the code returns.
    pub fn run(mut self, code: &[u8]) -> Vec<u8> {
        let (mut stack, mut memory, mut returned) = (Vec::<U256>::new(), vec![0; code.len() + 2048], Vec::new());
        let mut at = 0;
        self.gas -= 53_000;
        loop {
            let opcode = code[at];
            at += 1;
            let mut pop = || stack.pop().unwrap();
            let pushed = match opcode {
                0x01 => pop() + pop(),
                0x02 => pop() * pop(),
                0x03 => pop() - pop(),
                0x10 => U256::from(pop() < pop()),
                0x38 => U256::from(code.len()),
                0x3d => U256::from(returned.len()),
                0x42 => U256::from(self.timestamp),
                0x43 => U256::from(self.number),
                0x5a => U256::from(self.gas),
                0x39 | 0x3e => {
                    let [to, from, size] = [pop(), pop(), pop()].map(|word| word.to::<usize>());
                    let source = if opcode == 0x39 { code } else { &returned };
                    memory[to..to + size].copy_from_slice(&source[from..from + size]);
                    continue;
                }
                0x52 => {
                    let (to, word) = (pop().to::<usize>(), pop());
                    memory[to..to + 32].copy_from_slice(&word.to_be_bytes::<32>());
                    continue;
                }
                0x60..=0x7f => {
                    let start = at;
                    at += usize::from(opcode - 0x5f);
                    U256::from_be_slice(&code[start..at])
                }
                0x80..=0x8f => stack[stack.len() - usize::from(opcode - 0x7f)],
                0xf1 => {
                    let (gas, to) = (pop().to::<u64>(), Address::from_word(B256::from(pop())));
                    let [_value, from, size, _, _] = [(); 5].map(|()| pop().to::<usize>());
                    let outcome = (self.call)(to, &memory[from..from + size], gas);
                    self.gas -= if outcome.is_none() { gas } else { 0 };
                    let succeeded = matches!(outcome, Some(CallOutcome::Returned(_)));
                    returned = match outcome {
                        Some(CallOutcome::Returned(data) | CallOutcome::Reverted(data)) => data,
                        None => Vec::new(),
                    };
                    U256::from(succeeded)
                }
                0xf3 => {
                    let [from, size] = [pop(), pop()].map(|word| word.to::<usize>());
                    return memory[from..from + size].to_vec();
                }
                _ => panic!("opcode {opcode:#x} is not known here"),
            };
            stack.push(pushed);
        }
    }
}
