//! Whether a call failed inside the EVM, which is the contract's doing and final, or in the node, which is neither.

use super::probe::Report;
use super::{CallOutcome, ContractCall, GAS, Pin, is_evm_failure};
use crate::rpc::link::Link;
use crate::rpc::refusal::{Cause, Refusal};
use std::rc::Rc;

/// A wallet that takes longer than this over a call by number may be retrying a revert.
const WALLET_PATIENCE_MS: f64 = 3_000.0;
const STILL_WAITING: &str = "the wallet has not answered yet";

impl Link {
    pub(super) async fn call_plainly(self: &Rc<Self>, call: &ContractCall<'_>, pin: Pin) -> Result<Vec<u8>, Refusal> {
        let answer = self.execute(Some(call.to), call.data, pin);
        if self.endpoint.is_wallet() && matches!(pin, Pin::Number(_)) {
            let answer = self.runtime.within(WALLET_PATIENCE_MS, answer).await;
            return answer.unwrap_or_else(|| Err(Refusal::new(Cause::Unavailable, STILL_WAITING)));
        }
        answer.await
    }

    /// Where the node's words leave doubt, a probe makes the call again. The probe succeeds even if the call fails, so
    /// its report reaches us whole through every node and wallet.
    pub(super) async fn judge_failure(
        self: &Rc<Self>,
        call: &ContractCall<'_>,
        pin: Pin,
        refusal: Refusal,
    ) -> Result<CallOutcome, Refusal> {
        match refusal.cause {
            Cause::Reverted if !refusal.revert_data.is_empty() => {
                return Ok(CallOutcome::Reverted(refusal.revert_data));
            }
            Cause::Halted => return Ok(CallOutcome::Reverted(Vec::new())),
            // A proxy whose inner call runs out of gas reverts with no data, and besu calls any halt an internal error.
            Cause::Reverted | Cause::OutOfGas | Cause::Unknown | Cause::Unavailable => {}
            // A call has no range, so these are chance words in the name of a halt.
            Cause::TooManyBlocks | Cause::TooManyResults | Cause::TooManyAddresses => {}
            _ => return Err(refusal),
        }
        let node_blames_contract = is_evm_failure(refusal.cause);
        let trial = match self.probe(Some(call), pin).await? {
            Some(Report { had_all_gas: false, trial: Some(trial), .. }) if trial.used_most_gas => {
                return Err(gas_is_capped());
            }
            report => report.and_then(|report| report.trial),
        };
        let revert_data = match trial {
            Some(trial) if !trial.succeeded && node_blames_contract => return Ok(CallOutcome::Reverted(trial.data)),
            Some(trial) if !trial.succeeded => trial.data,
            Some(_) if node_blames_contract => Vec::new(),
            None if refusal.cause == Cause::OutOfGas && self.is_known_to_cap_gas(&refusal) => {
                return Err(gas_is_capped());
            }
            None if node_blames_contract => return Ok(CallOutcome::Reverted(Vec::new())),
            _ if refusal.said == STILL_WAITING => {
                return self.execute(Some(call.to), call.data, pin).await.map(CallOutcome::Returned);
            }
            _ => return Err(refusal),
        };
        // Only one of the two blames the contract, which may treat the probe differently from a plain sender. The plain
        // call has the last word: it must fail in the same way again.
        match self.call_plainly(call, pin).await {
            Ok(data) => Ok(CallOutcome::Returned(data)),
            Err(again) if again.cause == refusal.cause => Ok(CallOutcome::Reverted(revert_data)),
            Err(again) => Err(again),
        }
    }

    fn is_known_to_cap_gas(&self, out_of_gas: &Refusal) -> bool {
        let support = &self.learned.borrow().calls;
        let names_lower_cap = out_of_gas.number.is_some_and(|cap| cap < GAS - GAS / 100);
        names_lower_cap || support.gives_all_gas.map_or(support.refuses_gas, |gives_all| !gives_all)
    }
}

fn gas_is_capped() -> Refusal {
    Refusal::new(Cause::OutOfGas, format!("the call used up the node's cap on gas, which is below {GAS}"))
}
