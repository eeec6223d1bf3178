//! Work that is done at once if it is short, and goes on in a task of its own if it is not.

use super::budget::WorkBudget;
use super::interface::{Pending, Runtime, Task, result_of_task};
use super::signal::Signal;
use futures::FutureExt;
use futures::channel::oneshot;
use std::rc::Rc;

/// Work that has been started, or its result. Dropping it stops the work.
pub enum Background<T> {
    Done(T),
    Running(oneshot::Receiver<T>, Task),
}

impl<T: 'static> Background<T> {
    /// `work` runs in the caller's task for as long as `turn` has room. If it ends only later, `ended` is raised.
    pub fn start(
        runtime: &Rc<dyn Runtime>,
        ended: &Signal,
        turn: &WorkBudget,
        work: impl FnOnce(Rc<WorkBudget>) -> Pending<T>,
    ) -> Self {
        let budget = Rc::new(WorkBudget::in_turns(runtime));
        budget.end_turn_after(turn.left_in_turn());
        let mut work = work(budget.clone());
        let immediate_result = work.as_mut().now_or_never();
        turn.count(budget.work_done() as usize);
        if let Some(value) = immediate_result {
            return Self::Done(value);
        }
        let (sender, receiver) = oneshot::channel();
        let ended = ended.clone();
        let task = runtime.start(Box::pin(async move {
            let _owner_may_be_gone = sender.send(work.await);
            ended.raise();
        }));
        Self::Running(receiver, task)
    }

    /// The result, if the work has ended.
    pub fn done(&mut self) -> Option<&mut T> {
        if let Self::Running(receiver, _) = self
            && let Ok(Some(value)) = receiver.try_recv()
        {
            *self = Self::Done(value);
        }
        match self {
            Self::Done(value) => Some(value),
            Self::Running(..) => None,
        }
    }

    /// Waits for the work to end.
    pub async fn result(self) -> T {
        match self {
            Self::Done(value) => value,
            Self::Running(receiver, _task) => result_of_task(receiver).await,
        }
    }
}
