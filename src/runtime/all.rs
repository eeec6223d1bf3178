//! Waits for many futures at once.
//!
//! `futures::future::try_join_all` does the same, but each place that calls it adds its whole scheduler to the download.

use futures::future::LocalBoxFuture;
use std::cell::Cell;
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::task::Poll;

/// The results in order, or the first error. The other futures are then dropped.
pub async fn try_all<T, E>(futures: impl IntoIterator<Item = impl Future<Output = Result<T, E>>>) -> Result<Vec<T>, E> {
    let futures: Vec<_> = futures.into_iter().collect();
    let results: Vec<_> = futures.iter().map(|_| Cell::new(None)).collect();
    let first_error = Cell::new(None);
    let mut running = Vec::<LocalBoxFuture<ControlFlow<()>>>::new();
    for (future, result) in futures.into_iter().zip(&results) {
        let first_error = &first_error;
        running.push(Box::pin(async move {
            match future.await {
                Ok(value) => {
                    result.set(Some(value));
                    ControlFlow::Continue(())
                }
                Err(error) => {
                    first_error.set(Some(error));
                    ControlFlow::Break(())
                }
            }
        }));
    }
    run_until_one_breaks(running).await;
    match first_error.into_inner() {
        Some(error) => Err(error),
        None => Ok(results.into_iter().filter_map(Cell::into_inner).collect()),
    }
}

/// Polls all of them on every wake-up, so that the requests which they make at the same time can be sent together.
async fn run_until_one_breaks(mut running: Vec<LocalBoxFuture<'_, ControlFlow<()>>>) {
    poll_fn(|context| {
        let mut has_failed = false;
        running.retain_mut(|future| {
            let outcome = if has_failed { Poll::Pending } else { future.as_mut().poll(context) };
            has_failed |= outcome == Poll::Ready(ControlFlow::Break(()));
            outcome.is_pending()
        });
        if has_failed || running.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await
}
