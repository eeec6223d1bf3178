//! Reads the input as the body of an answer. Where the chunks break must make no difference, and only JSON may pass.
#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::value::RawValue;
use tabfold::rpc::parse::{ReplyResult, Parsed, Reply, ReplyReader, reply_id};
use tabfold::rpc::parse_logs;
use tabfold::rpc::refusal::Refusal;

fn read(body: &[u8], chunk: usize) -> Parsed<Vec<Reply>> {
    let (mut reader, mut buffer) = (ReplyReader::new(true), Vec::new());
    for chunk in body.chunks(chunk) {
        buffer.extend(chunk);
        buffer.drain(..reader.feed(&buffer, usize::MAX));
    }
    reader.finish(&buffer)
}

fuzz_target!(|body: &[u8]| {
    let is_json = serde_json::from_str::<&RawValue>(&String::from_utf8_lossy(body)).is_ok();
    let replies = read(body, usize::MAX);
    assert_eq!(replies, read(body, 1 + body.len() % 61));
    assert!(is_json || replies.is_err() && parse_logs(body).is_err());
    reply_id(body);
    Refusal::classify(200, &String::from_utf8_lossy(body).into());
    for reply in replies.into_iter().flatten() {
        Refusal::classify(200, &reply.error.unwrap_or_default());
        if let Some(ReplyResult::Logs(Ok(logs))) = reply.result {
            assert!(logs.blocks.is_sorted_by(|a, b| a.number < b.number));
            assert!(logs.blocks.iter().all(|block| block.logs.is_sorted_by(|a, b| a.position() < b.position())));
        }
    }
});
