//! Headers by number. A height may have no block, as on Filecoin.

use super::link::Link;
use super::reads::WAVE;
use super::{Method, Pool, decode};
use crate::chain::Header;
use crate::error::{Code, Result};
use crate::runtime::try_all;
use serde_json::Value;

/// How many heights in a row may have no block.
const MOST_EMPTY_HEIGHTS: u64 = 1024;
const MOST_RETRIES: usize = 2;

/// Lower heights, ever further apart, of which some have a block unless history has been pruned.
pub fn heights_below(number: u64) -> Vec<u64> {
    let mut heights: Vec<u64> = (0..=MOST_EMPTY_HEIGHTS.ilog2()).map(|step| number.saturating_sub(1 << step)).collect();
    heights.dedup();
    heights
}

impl Pool {
    /// The chain as it stands at each height: for one with no block, the header before it, under this height's number.
    /// `None` where no endpoint has that block, yet or any more.
    pub async fn headers(&self, numbers: &[u64]) -> Result<Vec<Option<Header>>> {
        let mut headers = self.blocks(numbers).await?;
        // Behind a balancer, another backend may have what one lacks.
        for _ in 0..MOST_RETRIES {
            let missing: Vec<usize> = (0..numbers.len())
                .filter(|at| headers[*at].is_none() && Some(numbers[*at]) <= self.highest_head())
                .collect();
            let again = self.blocks(&missing.iter().map(|at| numbers[*at]).collect::<Vec<_>>()).await?;
            missing.into_iter().zip(again).for_each(|(at, header)| headers[at] = header);
        }
        for (header, number) in headers.iter_mut().zip(numbers).filter(|(header, _)| header.is_none()) {
            *header = Box::pin(self.at_empty_height(*number)).await?;
            if header.is_none() {
                // The others are most likely missing for the same cause.
                break;
            }
        }
        Ok(headers)
    }

    /// As `headers`, for blocks that are known to be on the chain.
    pub async fn known_headers(&self, numbers: &[u64]) -> Result<Vec<Header>> {
        let mut known = Vec::with_capacity(numbers.len());
        for (header, number) in self.headers(numbers).await?.into_iter().zip(numbers) {
            match header {
                Some(header) => known.push(header),
                None if self.is_pruned(*number).await? => {
                    return Err(Code::HistoryPruned.error(format!(
                        "No endpoint has the header of block {number} any more. Add an archive endpoint to `rpc`."
                    )));
                }
                None => {
                    return Err(Code::NodeBehind.error(format!(
                        "The endpoint has no header for block {number}, though it has named a head at or above it. \
                         If this lasts, use another endpoint."
                    )));
                }
            }
        }
        Ok(known)
    }

    /// `None` for each height at which no endpoint gives a block.
    pub async fn blocks(&self, numbers: &[u64]) -> Result<Vec<Option<Header>>> {
        let mut headers = Vec::with_capacity(numbers.len());
        for wave in numbers.chunks(WAVE) {
            let asked = wave.iter().map(async |&number| {
                let mut header = None;
                let accept = &mut |link: &Link, block: &Value| {
                    header = decode::header(block).filter(|header| header.number <= number);
                    header.as_ref().inspect(|header| link.learned.borrow_mut().retention.note_header(header)).is_some()
                };
                self.look_up(Method::Block, format!(r#"["{number:#x}",false]"#), accept).await?;
                // For a height with no block, some nodes give the block before.
                Result::<_>::Ok(header.filter(|header| header.number == number))
            });
            headers.extend(try_all(asked).await?);
        }
        Ok(headers)
    }

    /// A backend that lags has no block there either. The proof is a later block whose parent is an earlier one.
    async fn at_empty_height(&self, number: u64) -> Result<Option<Header>> {
        let Some(head) = self.head_above(number).await? else { return Ok(None) };
        if self.blocks(&[number.saturating_sub(1)]).await?[0].is_none() && self.has_none_below(number).await? {
            return Ok(None);
        }
        let before = self.first_block(&mut (0..number).rev()).await?;
        let after = self.first_block(&mut (number + 1..=head)).await?;
        let before = before.filter(|before| after.is_some_and(|after| after.parent_hash == before.hash));
        Ok(before.map(|before| Header { number, parent_hash: before.hash, has_logs: false, ..before }))
    }

    async fn is_pruned(&self, number: u64) -> Result<bool> {
        // One backend may have answered for the head, and another, which lags, for all the rest.
        let is_old = self.head_above(number + MOST_EMPTY_HEIGHTS / 8).await?.is_some();
        Ok(is_old && self.has_none_below(number).await? && self.blocks(&[number / 2]).await?[0].is_none())
    }

    async fn has_none_below(&self, number: u64) -> Result<bool> {
        Ok(self.blocks(&heights_below(number)).await?.iter().all(Option::is_none))
    }

    /// The highest head that an endpoint has named, if it is above `number` and can still be had.
    async fn head_above(&self, number: u64) -> Result<Option<u64>> {
        let Some(head) = self.highest_head().filter(|head| *head > number) else { return Ok(None) };
        Ok(self.blocks(&[head]).await?[0].as_ref().map(|_| head))
    }

    fn highest_head(&self) -> Option<u64> {
        self.links().iter().filter_map(|link| link.learned.borrow().head).max()
    }

    /// The first of `heights` that has a block. More are asked for at once each time.
    async fn first_block(&self, heights: &mut dyn Iterator<Item = u64>) -> Result<Option<Header>> {
        for step in 0..=MOST_EMPTY_HEIGHTS.ilog2() {
            let wave: Vec<u64> = (&mut *heights).take(1 << step).collect();
            if let Some(found) = self.blocks(&wave).await?.into_iter().flatten().next() {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}
