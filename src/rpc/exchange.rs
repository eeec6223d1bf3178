//! One request and its answer: the chain check around it, the body read in slices, and replies matched to calls.

use super::link::{Answer, Link, concerns_endpoint};
use super::parse::{Outcome, Parsed, Reply, ReplyReader, quantity};
use super::refusal::{Cause, Refusal};
use super::{MAX_RESPONSE_BYTES, Method, Response, TransportError};
use futures::future::join;
use serde_json::Value;
use std::ops::Range;

/// Parsed between looks at the clock.
const SLICE_BYTES: usize = 256 << 10;
/// The most milliseconds, and the most slices, between pauses.
const TURN_TIME: f64 = 3.0;
const TURN_SLICES: usize = 16;
/// Kept of a body, in case it is not JSON-RPC.
const OPENING_BYTES: usize = 600;

pub struct Request {
    text: String,
    ids: Range<u64>,
}

impl Link {
    pub fn request<'a>(&self, calls: impl Iterator<Item = (Method, &'a str)>) -> Request {
        let first = self.last_id.get() + 1;
        let texts = calls.zip(first..).map(|((method, params), id)| {
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{}","params":{params}}}"#, method.name())
        });
        let texts: Vec<_> = texts.collect();
        let ids = first..first + texts.len() as u64;
        self.last_id.set(ids.end - 1);
        let text = texts.join(",");
        Request { text: if texts.len() > 1 { format!("[{text}]") } else { text }, ids }
    }

    /// One answer for each call. None counts unless the endpoint is on the right chain.
    pub async fn exchange(&self, method: Method, request: Request) -> Vec<Answer> {
        let count = request.ids.clone().count();
        let connection = self.transport.connection();
        let checked = async {
            if self.endpoint.is_wallet() {
                // A wallet can change chain at any moment, and need not say so.
                self.check_chain().await?;
                let answers = self.send(method, request).await?;
                return self.check_chain().await.map(|()| answers);
            }
            let is_checked = self.learned.borrow().checked_on == Some(connection);
            let check = async { if is_checked { Ok(()) } else { self.check_chain().await } };
            let (check, answers) = join(check, self.send(method, request)).await;
            check?;
            if !is_checked {
                self.learned.borrow_mut().checked_on = Some(connection);
            }
            answers.map_err(|refusal| match refusal.cause {
                cause if count == 1 || cause == Cause::BatchTooLarge || concerns_endpoint(cause) => refusal,
                _ => Refusal::new(Cause::BatchTooLarge, ""),
            })
        };
        checked.await.unwrap_or_else(|refusal| (0..count).map(|_| Err(refusal.clone())).collect())
    }

    async fn check_chain(&self) -> Result<(), Refusal> {
        let Some(expected) = self.chain_id else { return Ok(()) };
        let request = self.request([(Method::ChainId, "[]")].into_iter());
        let answer = self.send(Method::ChainId, request).await.and_then(|mut answers| answers.remove(0));
        let found = answer.and_then(chain_id).map_err(|refusal| aside(refusal, Method::ChainId))?;
        if found == expected {
            return Ok(());
        }
        let cause = if self.endpoint.is_wallet() { Cause::WalletAway } else { Cause::WrongChain };
        Err(Refusal { number: Some(found), ..Refusal::new(cause, "") })
    }

    async fn send(&self, method: Method, request: Request) -> Result<Vec<Answer>, Refusal> {
        self.requests.set(self.requests.get() + 1);
        let response = arrived(self.runtime.within(method.patience_ms(), self.transport.send(request.text)).await)?;
        let (status, retry_after_ms) = (response.status, response.retry_after_ms);
        let refuse = |error: &Value| {
            let mut refusal = Refusal::classify(status, error);
            refusal.wait_ms = retry_after_ms.or(refusal.wait_ms);
            if refusal.cause == Cause::WalletAway && !self.endpoint.is_wallet() {
                refusal.cause = Cause::Unknown;
            }
            refusal
        };
        let (replies, opening) = self.read(method, response).await?;
        let is_reply = |reply: &Reply| reply.result.is_some() || reply.error.is_some();
        let mut replies = match replies {
            Ok(replies) if replies.iter().any(is_reply) => replies,
            unusable => return Err(not_json_rpc(&opening, status, unusable.err(), refuse)),
        };

        // A node that did not get as far as the id refuses with none. A wallet's answers are matched by its port.
        let is_single = request.ids.end - request.ids.start == 1;
        if let [only] = &mut replies[..] {
            match &only.error {
                Some(error) if !is_single || only.id.is_none() => return Err(refuse(error)),
                _ if self.endpoint.is_wallet() => only.id = Some(request.ids.start),
                _ => {}
            }
        }
        let answer = |id| {
            let mut matching = replies.iter_mut().filter(|reply| reply.id == Some(id));
            match (matching.next(), matching.next()) {
                (Some(Reply { error: Some(error), .. }), None) => Err(refuse(error)),
                (Some(Reply { result, .. }), None) => result.take().ok_or_else(|| invalid("it has no result")),
                _ if is_single => Err(invalid("its id is not that of the request")),
                _ => Err(Refusal::new(Cause::BatchTooLarge, "")),
            }
        };
        Ok(request.ids.map(answer).collect())
    }

    /// The replies, and how the body began.
    async fn read(&self, method: Method, response: Response) -> Result<(Parsed<Vec<Reply>>, Vec<u8>), Refusal> {
        let Response { body: mut buffer, mut rest, .. } = response;
        let mut reader = ReplyReader::new(method == Method::Logs);
        let mut opening = Vec::new();
        let (mut dropped, mut sliced, mut wanted) = (0, 0, OPENING_BYTES);
        let (mut turn_began, mut slices) = (self.runtime.now(), 0);
        loop {
            while let Some(chunks) = &mut rest
                && buffer.len() < wanted
                && dropped + buffer.len() <= MAX_RESPONSE_BYTES
            {
                if !arrived(self.runtime.within(method.patience_ms(), chunks.read(&mut buffer)).await)? {
                    rest = None;
                }
            }
            if dropped + buffer.len() > MAX_RESPONSE_BYTES {
                return arrived(Some(Err(TransportError::TooLarge)));
            }
            if opening.is_empty() {
                opening.extend(buffer.iter().take(OPENING_BYTES));
            }
            let mut used = 0;
            loop {
                let step = reader.feed(&buffer[used..], SLICE_BYTES - sliced);
                used += step;
                sliced += step;
                if sliced < SLICE_BYTES {
                    break;
                }
                (sliced, slices) = (0, slices + 1);
                if self.runtime.now() - turn_began >= TURN_TIME || slices >= TURN_SLICES {
                    self.runtime.pause().await;
                    (turn_began, slices) = (self.runtime.now(), 0);
                }
            }
            if rest.is_none() {
                return Ok((reader.finish(&buffer[used..]), opening));
            }
            buffer.drain(..used);
            dropped += used;
            // A value that spans many chunks is tried again only when the bytes have doubled, which keeps time linear.
            wanted = buffer.len() * 2 + 1;
        }
    }
}

fn arrived<T>(result: Option<Result<T, TransportError>>) -> Result<T, Refusal> {
    result.ok_or(Refusal::new(Cause::Silent, ""))?.map_err(|error| match error {
        TransportError::Unreachable(said) => Refusal::new(Cause::Unreachable, said),
        TransportError::TooLarge => {
            Refusal::new(Cause::TooManyResults, format!("the answer is over {} MiB", MAX_RESPONSE_BYTES >> 20))
        }
    })
}

/// A body with no reply in it: a web page, a gateway's own words, or JSON that broke off.
fn not_json_rpc(opening: &[u8], status: u16, problem: Option<&str>, refuse: impl Fn(&Value) -> Refusal) -> Refusal {
    let text = String::from_utf8_lossy(opening);
    let words = match (text.trim().as_bytes().first(), problem) {
        (Some(b'<'), _) => "HTML instead of JSON",
        (Some(b'{' | b'['), Some(problem)) => problem,
        (None, _) => "an empty body",
        _ => text.trim(),
    };
    let refusal = refuse(&words.into());
    let is_too_large = matches!(status, 413 | 414);
    if refusal.cause == Cause::Unknown && !is_too_large {
        Refusal { cause: Cause::Invalid, ..refusal }
    } else {
        refusal
    }
}

/// The refusal of a call that only accompanies another must not pass for a verdict on that one.
pub fn aside(refusal: Refusal, method: Method) -> Refusal {
    match refusal.cause {
        cause if concerns_endpoint(cause) => refusal,
        Cause::Unauthorized | Cause::Invalid | Cause::Deferred => refusal,
        _ => Refusal::new(Cause::Unavailable, format!("{}: {}", method.name(), refusal.said)),
    }
}

pub fn invalid(problem: &str) -> Refusal {
    Refusal::new(Cause::Invalid, problem)
}

/// Some wallets give it in decimal.
pub fn chain_id(outcome: Outcome) -> Result<u64, Refusal> {
    let found = match outcome {
        Outcome::Json(id) => quantity(&id).or_else(|| id.as_str()?.parse().ok()),
        Outcome::Logs(_) => None,
    };
    found.ok_or_else(|| invalid("the chain id is not a number"))
}
