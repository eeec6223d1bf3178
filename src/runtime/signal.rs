use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

/// Says "something changed, look again" to any number of tasks. Clones are the same signal.
#[derive(Clone, Default)]
pub struct Signal(Rc<Shared>);

#[derive(Default)]
struct Shared {
    raised: Cell<u64>,
    waiting: RefCell<Vec<Waker>>,
}

impl Signal {
    pub fn raise(&self) {
        self.0.raised.set(self.0.raised.get() + 1);
        for waker in self.0.waiting.take() {
            waker.wake();
        }
    }

    /// Ends at the first `raise` after this call, even one that comes before the first poll.
    pub fn next(&self) -> impl Future<Output = ()> + Unpin + use<> {
        let shared = self.0.clone();
        let seen = shared.raised.get();
        poll_fn(move |context| {
            if shared.raised.get() != seen {
                return Poll::Ready(());
            }
            let mut waiting = shared.waiting.borrow_mut();
            if !waiting.iter().any(|waker| waker.will_wake(context.waker())) {
                waiting.push(context.waker().clone());
            }
            Poll::Pending
        })
    }

    /// Looks now, and after every `raise`, until `look` finds something.
    pub async fn until<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        loop {
            if let Some(found) = look() {
                return found;
            }
            self.next().await;
        }
    }
}
