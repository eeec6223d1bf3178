//! The kinds of refusal.

/// Why a request got no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    // The request asks for too much.
    TooManyBlocks,
    TooManyResults,
    /// Too many addresses, or too many topics.
    TooManyAddresses,
    BatchTooLarge,
    /// The node says that it ran out of time.
    TimedOut,

    // The node lacks the block.
    Pruned,
    Behind,
    /// The chain has no block at that height, and never will.
    NoBlock,

    // The endpoint will not serve it.
    RateLimited,
    Unauthorized,
    Unsupported,
    WrongChain,
    /// A wallet is locked, disconnected or on another chain.
    WalletAway,

    // The endpoint is failing.
    Unreachable,
    /// Nothing came within the method's timeout.
    NoResponse,
    /// The node reports an error of its own, such as being overloaded.
    Unavailable,
    /// What came is not a valid answer to the request.
    Invalid,

    // A contract call failed inside the EVM.
    Reverted,
    /// The EVM stopped at an invalid opcode, a stack overflow or the like.
    EvmException,
    /// This is the contract's doing only if the node gave the call all the gas that was asked for.
    OutOfGas,

    /// The node's words match nothing that is known.
    Unknown,
    /// The request was given up: the endpoint began to cool down, or was removed, while it waited.
    Deferred,
}

impl Cause {
    /// Whether the endpoint would refuse every other request in the same way.
    pub fn concerns_endpoint(self) -> bool {
        matches!(self, Self::Unreachable | Self::NoResponse | Self::RateLimited | Self::WrongChain | Self::WalletAway)
    }

    /// Whether the node may simply not know the method or its params.
    pub fn may_be_unsupported(self) -> bool {
        matches!(self, Self::Unknown | Self::Unsupported)
    }

    /// Whether, for a request about one block, it means that the node does not have that block.
    pub fn means_missing_block(self) -> bool {
        matches!(self, Self::Behind | Self::Pruned | Self::TooManyBlocks | Self::NoBlock)
    }

    pub fn is_evm_failure(self) -> bool {
        matches!(self, Self::Reverted | Self::EvmException | Self::OutOfGas)
    }

    /// Whether it says nothing about a contract call, because any other call would have met it too.
    pub fn is_unrelated_to_call(self) -> bool {
        self.concerns_endpoint()
            || matches!(
                self,
                Self::Deferred | Self::Invalid | Self::TimedOut | Self::Unauthorized | Self::BatchTooLarge
            )
    }
}
