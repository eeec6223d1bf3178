//! Probes: code that an `eth_call` with no `to` runs as init code, to report what the EVM sees. Nothing is deployed.
//!
//! It has no `PUSH0` and no `STATICCALL`, so that it runs at old blocks too. Some chains run no such code at all.

use super::attempt::{CallAttempt, GAS};
use crate::chain::{Address, U256};
use crate::rpc::upstream::capabilities::BlockRef;
use crate::rpc::wire::{Answer, Cause};

const ADD: u8 = 0x01;
const MUL: u8 = 0x02;
const SUB: u8 = 0x03;
const LT: u8 = 0x10;
const CODESIZE: u8 = 0x38;
const CODECOPY: u8 = 0x39;
const RETURNDATASIZE: u8 = 0x3d;
const RETURNDATACOPY: u8 = 0x3e;
const TIMESTAMP: u8 = 0x42;
const NUMBER: u8 = 0x43;
const MSTORE: u8 = 0x52;
const GASLEFT: u8 = 0x5a;
const PUSH1: u8 = 0x60;
const PUSH2: u8 = 0x61;
const PUSH3: u8 = 0x62;
const PUSH4: u8 = 0x63;
const PUSH20: u8 = 0x73;
const DUP1: u8 = 0x80;
const DUP3: u8 = 0x82;
const CALL: u8 = 0xf1;
const RETURN: u8 = 0xf3;

/// The first word of a report, which tells it from whatever a node answers that did not run the code.
const MARK: [u8; 4] = *b"fold";
/// Before this offset, a report has four words: the mark, the block's number and timestamp, and the gas at the start.
const CALL_PART_AT: u8 = 0x80;
/// If the probe makes a call, there follow its success, the gas left, and from this offset on its data.
const DATA_AT: u8 = 0xc0;
/// Kept back from the call, because init code pays 200 gas for each byte that it returns.
const RESERVED_GAS: u32 = 1 << 20;

/// Before any code runs, a creation and each byte of its code are paid for. These bound that cost.
const ENTRY_GAS: u64 = 500_000;
const ENTRY_GAS_PER_BYTE: u64 = 64;

/// Writes the first four words of a report to memory.
#[rustfmt::skip]
const NOTE_BLOCK: [u8; 20] = [
    PUSH4, MARK[0], MARK[1], MARK[2], MARK[3], PUSH1, 0x00, MSTORE,
    NUMBER, PUSH1, 0x20, MSTORE,
    TIMESTAMP, PUSH1, 0x40, MSTORE,
    GASLEFT, PUSH1, 0x60, MSTORE,
];

/// What the EVM saw while it ran a probe.
pub struct ProbeReport {
    /// The block's number. On Arbitrum, it is that of the parent chain.
    pub number: u64,
    pub timestamp: u64,
    /// The node did not cap the gas below ours.
    pub had_all_gas: bool,
    /// Only from `probe_call`.
    pub call: Option<ProbedCall>,
}

impl ProbeReport {
    pub fn is_before(&self, other: &ProbeReport) -> bool {
        (self.number, self.timestamp) < (other.number, other.timestamp)
    }
}

/// How a call went when the probe made it. The contract saw the probe as its sender.
pub struct ProbedCall {
    pub succeeded: bool,
    pub used_most_gas: bool,
    /// Empty if there were more than 1,024 bytes.
    pub data: Vec<u8>,
}

/// Reports which block the EVM sees. `None` where the node cannot run the probe.
pub fn probe_block(call: &CallAttempt<'_>, at: BlockRef) -> impl Future<Output = Answer<Option<ProbeReport>>> {
    run(call, block_probe_code(), at)
}

/// As `probe_block`, and the probe also makes the call and reports how it went.
pub fn probe_call(call: &CallAttempt<'_>, at: BlockRef) -> impl Future<Output = Answer<Option<ProbeReport>>> {
    run(call, call_probe_code(call.to, call.data), at)
}

async fn run(call: &CallAttempt<'_>, code: Vec<u8>, at: BlockRef) -> Answer<Option<ProbeReport>> {
    let answer = call.eth_call(None, &code, at).await;
    let mut support = call.upstream.capabilities.call_support.borrow_mut();
    match answer {
        Ok(output) => {
            let report = read_report(&output, code.len());
            if let Some(report) = &report {
                support.note_probe_run(report.had_all_gas);
            }
            Ok(report)
        }
        Err(refusal) => {
            let may_run_later = match refusal.cause {
                Cause::Behind | Cause::Pruned => true,
                // A gateway may turn away a call with no `to` in any of these ways.
                Cause::Unavailable | Cause::Invalid | Cause::Unauthorized => support.has_run_probe(),
                cause => cause.is_unrelated_to_call(),
            };
            if may_run_later { Err(refusal) } else { Ok(None) }
        }
    }
}

fn block_probe_code() -> Vec<u8> {
    [&NOTE_BLOCK[..], &[PUSH1, CALL_PART_AT, PUSH1, 0, RETURN]].concat()
}

/// The call's data follows the code.
fn call_probe_code(to: Address, data: &[u8]) -> Vec<u8> {
    let [_, reserved @ ..] = RESERVED_GAS.to_be_bytes();
    #[rustfmt::skip]
    let code = |length: u8| [
        &NOTE_BLOCK[..],
        // Copy the call's data to memory, and keep its size on the stack.
        &[PUSH1, length, CODESIZE, SUB, DUP1, PUSH1, length, PUSH1, DATA_AT, CODECOPY],
        // Call with no value, no room for output, and all gas but the reserve.
        &[PUSH1, 0, PUSH1, 0, DUP3, PUSH1, DATA_AT, PUSH1, 0, PUSH20], to.as_slice(),
        &[PUSH3], &reserved, &[GASLEFT, SUB, CALL],
        // Note the success and the gas left.
        &[PUSH1, CALL_PART_AT, MSTORE, GASLEFT, PUSH1, CALL_PART_AT + 0x20, MSTORE],
        // The size of the output times whether that is below 0x401.
        &[RETURNDATASIZE, PUSH2, 0x04, 0x01, RETURNDATASIZE, LT, MUL],
        // Copy that much of it, and return all.
        &[DUP1, PUSH1, 0, PUSH1, DATA_AT, RETURNDATACOPY, PUSH1, DATA_AT, ADD, PUSH1, 0, RETURN],
    ].concat();
    // The code holds its own length, which does not depend on that value.
    [&code(code(0).len() as u8), data].concat()
}

fn read_report(output: &[u8], code_bytes: usize) -> Option<ProbeReport> {
    let word = |index: usize| u64::try_from(U256::from_be_slice(output.get(index * 32..(index + 1) * 32)?)).ok();
    if word(0)? != u64::from(u32::from_be_bytes(MARK)) {
        return None;
    }
    let gas = word(3)?;
    let entry_cost = ENTRY_GAS + ENTRY_GAS_PER_BYTE * code_bytes as u64;
    let call = word(4).zip(word(5)).map(|(success, gas_left)| ProbedCall {
        succeeded: success == 1,
        // Each call in between keeps back a 64th, so some gas is left even where the innermost ran out.
        used_most_gas: gas_left < gas / 4 + u64::from(RESERVED_GAS),
        data: output[usize::from(DATA_AT)..].to_vec(),
    });
    Some(ProbeReport {
        number: word(1)?,
        timestamp: word(2)?,
        had_all_gas: gas.saturating_add(entry_cost) >= GAS,
        call,
    })
}
