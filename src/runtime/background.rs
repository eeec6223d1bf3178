use super::{Pace, Pending, Runtime, Signal, Task};
use futures::FutureExt;
use futures::channel::oneshot;
use std::rc::Rc;

/// Work that is done at once if it is short, and goes on in turns if it is not. Dropping it stops the work.
pub enum Background<T> {
    Done(T),
    Running(oneshot::Receiver<T>, Task),
}

impl<T: 'static> Background<T> {
    /// `work` runs in this task for as long as `turn` has room. If it ends later, `ended` is raised.
    pub fn start(
        runtime: &Rc<dyn Runtime>,
        ended: &Signal,
        turn: &Pace,
        work: impl FnOnce(Rc<Pace>) -> Pending<T>,
    ) -> Self {
        let pace = Rc::new(Pace::in_turns(runtime));
        pace.end_turn_after(turn.share());
        let mut work = work(pace.clone());
        let at_once = work.as_mut().now_or_never();
        turn.count(pace.done() as usize);
        if let Some(value) = at_once {
            return Self::Done(value);
        }
        let ((send, receive), ended) = (oneshot::channel(), ended.clone());
        let task = runtime.start(Box::pin(async move {
            let _unwanted = send.send(work.await);
            ended.raise();
        }));
        Self::Running(receive, task)
    }

    pub fn done(&mut self) -> Option<&mut T> {
        if let Self::Running(receive, _) = self {
            *self = Self::Done(receive.try_recv().ok()??);
        }
        if let Self::Done(value) = self { Some(value) } else { None }
    }

    pub async fn result(self) -> T {
        match self {
            Self::Done(value) => value,
            Self::Running(receive, _task) => match receive.await {
                Ok(value) => value,
                Err(_runtime_is_gone) => std::future::pending().await,
            },
        }
    }
}
