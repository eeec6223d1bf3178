//! Waits for many futures at once.
//!
//! `futures::future::try_join_all` does the same, but each place that calls it adds its whole scheduler to the download.

use futures::future::LocalBoxFuture;
use std::cell::Cell;
use std::future::poll_fn;
use std::task::Poll;

/// The results in order, or the first error. The rest of the work is then dropped.
pub async fn try_all<T, E>(works: impl IntoIterator<Item = impl Future<Output = Result<T, E>>>) -> Result<Vec<T>, E> {
    let works: Vec<_> = works.into_iter().collect();
    let (results, error) = (Vec::from_iter(works.iter().map(|_| Cell::new(None))), Cell::new(None));
    let mut running = Vec::<LocalBoxFuture<bool>>::new();
    for (work, result) in works.into_iter().zip(&results) {
        let error = &error;
        running.push(Box::pin(async move {
            work.await.map(|value| result.set(Some(value))).map_err(|cause| error.set(Some(cause))).is_ok()
        }));
    }
    until_one_fails(running).await;
    error.into_inner().map_or_else(|| Ok(results.into_iter().filter_map(Cell::into_inner).collect()), Err)
}

/// Each turn polls them all, so that the calls which they make together can share requests.
async fn until_one_fails(mut running: Vec<LocalBoxFuture<'_, bool>>) {
    poll_fn(|context| {
        let mut has_failed = false;
        running.retain_mut(|work| {
            let outcome = if has_failed { Poll::Pending } else { work.as_mut().poll(context) };
            has_failed |= outcome == Poll::Ready(false);
            outcome.is_pending()
        });
        if has_failed || running.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await
}
