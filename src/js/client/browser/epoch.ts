// Counts the workers that have hung on this origin. A page cannot end a SharedWorker, so the count is part of the
// worker's name, and raising it makes every page start a new worker.

const EPOCH_KEY = 'tabfold:epoch'

let knownEpoch = 0

/** Gives the count. With `atLeast`, it first raises the count to that, for all of the origin's pages. */
export function workerEpoch(atLeast = 0): number {
  knownEpoch = Math.max(knownEpoch, atLeast)
  try {
    knownEpoch = Math.max(knownEpoch, Number(localStorage.getItem(EPOCH_KEY)) || 0)
    if (atLeast) localStorage.setItem(EPOCH_KEY, `${knownEpoch}`)
  } catch {
    // With storage blocked or full, each page has to notice the hang by itself.
  }
  return knownEpoch
}
