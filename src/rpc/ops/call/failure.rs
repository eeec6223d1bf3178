//! Whether a call failed inside the EVM, which is the contract's doing and final, or in the node, which is neither.

use super::attempt::{CallAttempt, GAS};
use super::probe::{ProbeReport, probe_call};
use crate::chain::CallOutcome;
use crate::rpc::upstream::capabilities::BlockRef;
use crate::rpc::wire::{Answer, Cause, Refusal};

/// A wallet that takes longer than this over a call by number may be retrying a revert. A probe finds that out sooner.
const WALLET_TIMEOUT_MS: f64 = 3_000.0;
const STILL_WAITING: &str = "the wallet has not answered yet";

/// Sends the call as it is. If it fails, `interpret_failure` must be asked what that means.
pub async fn call_plainly(call: &CallAttempt<'_>, at: BlockRef) -> Answer<Vec<u8>> {
    let answer = call.execute(at);
    if call.upstream.endpoint.is_wallet() && !at.is_hash() {
        let answer = call.upstream.runtime.within(WALLET_TIMEOUT_MS, answer).await;
        return answer.unwrap_or_else(|| Err(Refusal::new(Cause::Unavailable, STILL_WAITING)));
    }
    answer.await
}

/// Where the node's words leave doubt, a probe makes the call again. The probe succeeds even if the call fails, so its
/// report reaches us whole through every node and wallet.
pub async fn interpret_failure(call: &CallAttempt<'_>, at: BlockRef, refusal: Box<Refusal>) -> Answer<CallOutcome> {
    match refusal.cause {
        Cause::Reverted if !refusal.revert_data.is_empty() => return Ok(CallOutcome::Reverted(refusal.revert_data)),
        Cause::EvmException => return Ok(CallOutcome::Reverted(Vec::new())),
        // A proxy whose inner call runs out of gas reverts with no data, and besu calls any exception an internal
        // error.
        Cause::Reverted | Cause::OutOfGas | Cause::Unknown | Cause::Unavailable => {}
        // A call has no range or list, so these come from chance words in the name of an EVM exception.
        Cause::TooManyBlocks | Cause::TooManyResults | Cause::TooManyAddresses => {}
        _ => return Err(refusal),
    }
    let probed = match probe_call(call, at).await? {
        Some(ProbeReport { had_all_gas: false, call: Some(probed), .. }) if probed.used_most_gas => {
            return Err(gas_is_capped());
        }
        report => report.and_then(|report| report.call),
    };

    let node_blames_contract = refusal.cause.is_evm_failure();
    let revert_data = match probed {
        // The node and the probe agree.
        Some(probed) if !probed.succeeded && node_blames_contract => return Ok(CallOutcome::Reverted(probed.data)),
        // Only the probe blames the contract, or only the node does.
        Some(probed) if !probed.succeeded => probed.data,
        Some(_) if node_blames_contract => Vec::new(),
        // The node runs no probes, so its word must do.
        None if refusal.cause == Cause::OutOfGas && is_known_to_cap_gas(call, &refusal) => return Err(gas_is_capped()),
        None if node_blames_contract => return Ok(CallOutcome::Reverted(Vec::new())),
        // Nobody blames the contract. A wallet that was only slow now gets all the time that it needs.
        _ if refusal.message == STILL_WAITING => return call.execute(at).await.map(CallOutcome::Returned),
        _ => return Err(refusal),
    };
    // The contract may treat the probe differently from a plain sender. So the plain call has the last word: it counts
    // as reverted only if it fails in the same way again.
    match call_plainly(call, at).await {
        Ok(data) => Ok(CallOutcome::Returned(data)),
        Err(again) if again.cause == refusal.cause => Ok(CallOutcome::Reverted(revert_data)),
        Err(again) => Err(again),
    }
}

fn is_known_to_cap_gas(call: &CallAttempt, out_of_gas: &Refusal) -> bool {
    // The amount that a node names may be ours, less what it charged before the call began.
    let names_lower_cap = out_of_gas.number.is_some_and(|cap| cap < GAS - GAS / 100);
    names_lower_cap || call.upstream.capabilities.call_support.borrow().caps_gas()
}

fn gas_is_capped() -> Box<Refusal> {
    Refusal::new(Cause::OutOfGas, format!("the call used up the node's cap on gas, which is below {GAS}"))
        .with_limit(GAS)
}
