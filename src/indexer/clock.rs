//! Measures how old something is, counting the time for which the machine slept.

use crate::runtime::Runtime;

/// A point in time by both clocks. On most systems the monotonic clock stands still during sleep. The wall clock goes
/// on, but it can be set back.
#[derive(Clone, Copy)]
pub struct ClockReading {
    monotonic: f64,
    wall: f64,
}

impl ClockReading {
    pub fn now(runtime: &dyn Runtime) -> Self {
        Self::ago(runtime, 0.0)
    }

    pub fn ago(runtime: &dyn Runtime, ms: f64) -> Self {
        Self { monotonic: runtime.now() - ms, wall: runtime.wall_clock() - ms }
    }

    /// In milliseconds, by whichever clock has moved further. Use it to tell whether knowledge is too old, and never
    /// to time a wait.
    pub fn age(self, runtime: &dyn Runtime) -> f64 {
        (runtime.now() - self.monotonic).max(runtime.wall_clock() - self.wall)
    }
}
