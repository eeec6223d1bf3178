//! What a failed call means, from its status, code, message and data.

use super::decode::revert_data;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    // The request asks for too much.
    TooManyBlocks,
    TooManyResults,
    TooManyAddresses,
    BatchTooLarge,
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
    WalletAway,

    // The endpoint is in trouble.
    Unreachable,
    Silent,
    Unavailable,
    Invalid,

    // The call failed inside the EVM.
    Reverted,
    /// By an invalid opcode, a fault of the stack or the like.
    Halted,
    /// The contract's doing only if the node gave the call all the gas that was asked for.
    OutOfGas,

    Unknown,
    /// Never sent: the endpoint began to cool down, or was removed, while the call waited.
    Deferred,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub cause: Cause,
    /// May echo a key.
    pub said: String,
    /// The number that goes with the cause: a cap, the earliest block kept, or the chain found.
    pub number: Option<u64>,
    /// A range to ask for instead.
    pub suggested: Option<(u64, u64)>,
    pub wait_ms: Option<f64>,
    pub revert_data: Vec<u8>,
}

/// The first row with a matching phrase decides. `*` stands for any text.
const PHRASES: &[(Cause, &str)] = &[
    // First, because a contract's reason can say anything.
    (Cause::Reverted, "revert"),
    (Cause::OutOfGas, "out of gas|outofgas|out_of_gas|insufficient_gas|gas required exceeds|gas uint64 overflow"),
    (
        Cause::Halted,
        "invalid opcode|invalidfeopcode|opcodenotfound|notactivated|bad instruction|badinstruction|designatedinvalid|\
         invalidcode|invalid jump|invalidjump|bad jump|badjump|stack underflow|stackunderflow|stackoverflow|\
         stack limit reached|return data out of bounds|outofoffset|write protection|statechangeduringstaticcall|\
         staticcallviolation|max call depth|calltoodeep|evm error: invalidrange|precompileerror|outoffund",
    ),
    (Cause::NoBlock, "null round"),
    // The node is still building an index, and will have the answer later.
    (Cause::Unavailable, "indexing is in progress|indexing in progress|fully indexed yet"),
    (
        Cause::RateLimited,
        "rate limit|rate-limit|ratelimit|rate exceeded|too many requests|per second|/second|per minute|compute units|\
         quota|credits|throttl|request limit|request count",
    ),
    (Cause::BatchTooLarge, "batch"),
    (Cause::TooManyAddresses, "max*addresses|many addresses|addresses*exceed|max*topics|many topics|contains*filters"),
    (Cause::TooManyBlocks, "requested blocks|blocks allowed|max*duration|timestamps*exceed"),
    (
        Cause::TooManyResults,
        "more than*results|more than*logs|max results|max logs|many results|many logs|logs matched|response size|\
         response*too large|response*too big|results*limit|result*too large",
    ),
    (
        Cause::Behind,
        "beyond*head|invalid block range|header*not found|block not found|unknown block|after last accepted|\
         than*latest block|than*current block|future block|not*canonical|outofrange|resource not found|\
         block is out of range",
    ),
    (
        Cause::Pruned,
        "prune|pruning|archive|missing trie node|histor*available|state*not available|state*unavailable|too old|\
         earliest available|lowest height|no state|unknown state|state*not found|missing state|state*discarded|\
         load*state|purged|old data|version does not exist|not exist on height|metadata is not found",
    ),
    (Cause::TooManyBlocks, "range|many blocks|limit*blocks|max*blocks"),
    (Cause::TimedOut, "timeout|timed out|deadline"),
    (
        Cause::Unsupported,
        "method*not found|method*not supported|method*not available|method*not exist|method*not allowed|\
         method*disabled|method*not whitelisted|unsupported method|unknown method",
    ),
    (Cause::Unauthorized, "unauthori|authenticat|api key|api-key|apikey|forbidden|access denied|project id"),
    (Cause::Unavailable, "no backend|internal error|internal server|unavailable|overloaded|try again|bad gateway"),
];

/// Text after one of these proposes a range.
const SUGGESTIONS: &str = "should work|try with|retry with";
/// A cap comes after one of these.
const CAP_CUES: &str = "max|limit|exceed|up to|over |than|allowed";
const TIME_SPANS: &str = "duration| days| hours";
const MAX_SAID_BYTES: usize = 2000;

impl Refusal {
    pub fn new(cause: Cause, said: impl Into<String>) -> Self {
        Self { cause, said: said.into(), number: None, suggested: None, wait_ms: None, revert_data: Vec::new() }
    }

    /// `error` is the `error` member of a reply, or the text of a body that has none.
    pub fn classify(status: u16, error: &Value) -> Self {
        let mut said = String::new();
        flatten(error, &mut said);
        // Links are left out: their words are about the provider's manual.
        let lower = said.to_ascii_lowercase();
        let text = lower.split(' ').filter(|word| !word.contains("://")).collect::<Vec<_>>().join(" ");

        let by_words = PHRASES.iter().find(|(_, phrases)| find(&text, phrases).is_some()).map(|(cause, _)| *cause);
        let cause = match (error["code"].as_i64(), by_words, status) {
            (Some(3), None, _) => Cause::Reverted,
            (Some(4444), ..) => Cause::Pruned,
            (Some(4001 | 4100 | 4900 | 4901), ..) => Cause::WalletAway,
            (_, None | Some(Cause::Unavailable | Cause::Unauthorized), 429) | (Some(429), None, _) => {
                Cause::RateLimited
            }
            (_, Some(cause), _) => cause,
            (Some(-32601 | -32004 | 4200), ..) => Cause::Unsupported,
            (.., 401..=403) => Cause::Unauthorized,
            (.., 408 | 504) => Cause::TimedOut,
            (.., 500..) => Cause::Unavailable,
            _ => Cause::Unknown,
        };

        let (statement, suggestion) = text.split_at(find(&text, SUGGESTIONS).unwrap_or(text.len()));
        let after = |text, cues| find(text, cues).map_or(Vec::new(), |at| numbers(&text[at..]));
        let number = match cause {
            // A cap on the time that a range spans says nothing of how many blocks that is.
            Cause::TooManyBlocks if find(statement, TIME_SPANS).is_some() => None,
            Cause::Pruned => after(statement, "earliest|lowest").first().map(|number| number.value),
            _ => cap(cause, &after(statement, CAP_CUES)),
        };
        let suggested = match numbers(suggestion)[..] {
            [from, to, ..] => Some((from.value, to.value)),
            _ => None,
        };
        let wait_ms = after(&text, "retry in|retry after|again in|backoff").first().map(|wait| {
            let unit_ms = match wait.unit {
                "ms" | "milliseconds" => 1.0,
                "m" | "min" | "minute" | "minutes" => 60_000.0,
                _ => 1000.0,
            };
            wait.value as f64 * unit_ms
        });
        if status != 200 {
            said = format!("HTTP {status} {said}");
        }
        let revert_data = revert_data(error).unwrap_or_default();
        Self { cause, said: said.trim_end().into(), number, suggested, wait_ms, revert_data }
    }
}

/// The words of an error, however deep a wallet or a proxy has wrapped them.
fn flatten(value: &Value, out: &mut String) {
    match value {
        _ if out.len() > MAX_SAID_BYTES => {}
        Value::String(text) => out.extend(text.chars().take(MAX_SAID_BYTES).chain([' '])),
        Value::Array(items) => items.iter().for_each(|item| flatten(item, out)),
        Value::Object(members) => {
            // The message goes first whatever the order of keys. A stack trace or an echoed request would mislead.
            flatten(&value["message"], out);
            for (key, member) in members {
                match (key.as_str(), member.as_f64()) {
                    ("message" | "stack" | "params" | "request" | "method", _) => {}
                    ("backoff_seconds", Some(seconds)) => out.push_str(&format!("backoff {}s ", seconds as u64)),
                    _ => flatten(member, out),
                }
            }
        }
        _ => {}
    }
}

/// Where the earliest of `phrases` begins.
fn find(text: &str, phrases: &str) -> Option<usize> {
    let start_of = |phrase: &str| {
        let (first, second) = phrase.split_once('*').unwrap_or((phrase, ""));
        text.find(first).filter(|at| text[at + first.len()..].contains(second))
    };
    phrases.split('|').filter_map(start_of).min()
}

#[derive(Clone, Copy)]
struct Number<'a> {
    value: u64,
    before: &'a str,
    unit: &'a str,
}

/// Reads `10000`, `10,000`, `10k`, `10s` and `0x2710`.
fn numbers(text: &str) -> Vec<Number<'_>> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != ',');
    // A comma groups the digits of a decimal, but separates hex numbers.
    let words = words.flat_map(|word| word.split(if word.starts_with("0x") { ',' } else { ' ' }));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut found = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let (radix, word) = word.strip_prefix("0x").map_or((10, *word), |digits| (16, digits));
        let (digits, suffix) = word.split_at(word.find(|c: char| !c.is_digit(radix) && c != ',').unwrap_or(word.len()));
        let Ok(value) = u64::from_str_radix(&digits.replace(',', ""), radix) else { continue };
        let next = words.get(at + 1).copied().unwrap_or_default();
        let (value, unit) = match suffix.trim_end_matches(',') {
            "k" => (value.saturating_mul(1000), next),
            "" => (value, next),
            unit => (value, unit),
        };
        found.push(Number { value, before: words[at.saturating_sub(1)], unit: unit.trim_end_matches(',') });
    }
    found
}

/// A message may also name what was asked for, which is larger than the cap.
fn cap(cause: Cause, numbers: &[Number]) -> Option<u64> {
    let is_cap = |number: &&Number| {
        let is_other_measure = ["bytes", "kb", "mb", "mib", "s", "seconds"].contains(&number.unit)
            || cause == Cause::TooManyResults && number.unit.starts_with("block");
        // As in "10 calls in 1 batch".
        let is_divisor = number.value == 1 && ["in", "per"].contains(&number.before);
        number.value > 0 && !is_other_measure && !is_divisor && !["from", "fromblock"].contains(&number.before)
    };
    numbers.iter().filter(is_cap).map(|number| number.value).min()
}
