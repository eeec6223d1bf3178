use super::{Pending, Runtime};
use futures::channel::oneshot;
use futures::stream::{FuturesUnordered, StreamExt};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

thread_local! {
    /// The work since the last timer fired, and the most that there has been between two. A pause is a timer too.
    static WORK: Cell<u64> = const { Cell::new(0) };
    static MOST_WORK: Cell<u64> = const { Cell::new(0) };
}

/// A runtime in virtual time: the clock jumps to the next timer when no task can run. A seed decides all randomness.
pub struct Simulated {
    now: Cell<f64>,
    /// How far the wall clock is ahead of `now`.
    wall_offset: Cell<f64>,
    rng: RefCell<fastrand::Rng>,
    spawned: RefCell<Vec<Pending<()>>>,
    running: RefCell<FuturesUnordered<Pending<()>>>,
    /// By deadline in microseconds, then by age.
    timers: RefCell<BTreeMap<(u64, u64), oneshot::Sender<()>>>,
    timers_made: Cell<u64>,
    pause_ms: Cell<f64>,
}

impl Simulated {
    pub fn new(seed: u64) -> Rc<Self> {
        let runtime = Rc::new(Self {
            now: Cell::new(1_000_000.0),
            wall_offset: Cell::new(0.0),
            rng: RefCell::new(fastrand::Rng::with_seed(seed)),
            spawned: RefCell::default(),
            running: RefCell::default(),
            timers: RefCell::default(),
            timers_made: Cell::new(0),
            pause_ms: Cell::new(0.01),
        });
        super::memory::free_on(Rc::<Self>::downgrade(&runtime));
        runtime
    }

    /// Runs everything that is due in the next `ms`.
    pub fn advance(&self, ms: f64) {
        let end = self.now.get() + ms;
        self.run(end, || false);
        self.now.set(end);
    }

    /// As when the system clock is set, or the machine has slept: no timer notices.
    pub fn move_wall_clock(&self, ms: f64) {
        self.wall_offset.update(|offset| offset + ms);
    }

    /// Runs until `work` ends. Panics after a virtual day, so that a hang fails its test.
    pub fn block_on<T: 'static>(&self, work: impl Future<Output = T> + 'static) -> T {
        let result = Rc::new(RefCell::new(None));
        let slot = result.clone();
        self.spawn(Box::pin(async move {
            let value = work.await;
            slot.replace(Some(value));
        }));
        self.run(self.now.get() + 86_400_000.0, || result.borrow().is_some());
        result.take().expect("the work did not end within a virtual day")
    }

    /// Runs until `done`, for at most `ms`. Says whether it came true.
    pub fn run_until(&self, ms: f64, done: impl FnMut() -> bool) -> bool {
        self.run(self.now.get() + ms, done)
    }

    /// Virtual time stands still while code runs, so work is counted in its place.
    #[inline]
    pub fn note_work() {
        WORK.set(WORK.get() + 1);
    }

    /// Makes each pause last this long, so that things can happen while work goes on in turns.
    pub fn set_pause(&self, ms: f64) {
        self.pause_ms.set(ms);
    }

    /// The most work that was done without a pause, since the last call.
    pub fn take_longest_task(&self) -> u64 {
        MOST_WORK.take().max(WORK.take())
    }

    /// Drops every task where it stands, as when a worker is killed.
    pub fn crash(&self) {
        drop(self.running.take());
        drop(self.spawned.take());
        drop(self.timers.take());
    }

    fn run(&self, end: f64, mut done: impl FnMut() -> bool) -> bool {
        loop {
            self.run_ready();
            if done() {
                return true;
            }
            if !self.spawned.borrow().is_empty() {
                continue;
            }
            let mut timers = self.timers.borrow_mut();
            let Some(timer) = timers.first_entry().filter(|timer| timer.key().0 as f64 / 1000.0 <= end) else {
                return false;
            };
            let deadline = timer.key().0 as f64 / 1000.0;
            if timer.remove().send(()).is_ok() {
                MOST_WORK.set(MOST_WORK.get().max(WORK.take()));
                self.now.set(self.now.get().max(deadline));
            }
        }
    }

    fn run_ready(&self) {
        let woken = std::sync::Arc::new(Woken::default());
        let waker = Waker::from(woken.clone());
        let mut running = self.running.borrow_mut();
        loop {
            running.extend(self.spawned.take());
            let ended_one = matches!(running.poll_next_unpin(&mut Context::from_waker(&waker)), Poll::Ready(Some(())));
            if !(woken.0.swap(false, std::sync::atomic::Ordering::Relaxed) || ended_one)
                && self.spawned.borrow().is_empty()
            {
                return;
            }
        }
    }
}

#[derive(Default)]
struct Woken(std::sync::atomic::AtomicBool);

impl std::task::Wake for Woken {
    fn wake(self: std::sync::Arc<Self>) {
        self.0.store(true, std::sync::atomic::Ordering::Relaxed);
    }
}

impl Runtime for Simulated {
    fn now(&self) -> f64 {
        self.now.get()
    }

    fn wall_clock(&self) -> f64 {
        self.now.get() + self.wall_offset.get()
    }

    fn sleep(&self, ms: f64) -> Pending<()> {
        let (fire, fired) = oneshot::channel();
        let deadline = ((self.now.get() + ms.max(0.0)) * 1000.0).ceil() as u64 + 1;
        self.timers.borrow_mut().insert((deadline, self.timers_made.replace(self.timers_made.get() + 1)), fire);
        Box::pin(async move {
            let _crashed = fired.await;
        })
    }

    fn pause(&self) -> Pending<()> {
        self.sleep(self.pause_ms.get())
    }

    fn random(&self) -> u64 {
        self.rng.borrow_mut().u64(..)
    }

    fn spawn(&self, task: Pending<()>) {
        self.spawned.borrow_mut().push(task);
    }
}
