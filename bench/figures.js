const figure = (unit) => (label, value, target) => ({ label, value, unit, ...target })

/** Each takes a label, a value, and perhaps a target: `{ atMost }` or `{ atLeast }`. */
export const [ms, ratio, megabytes, kilobytes, number] = ['ms', '×', 'MB', 'KB', ''].map(figure)

export function percentile(values, share) {
  if (values.length === 0) throw new Error('No samples were taken')
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))]
}

export const median = (values) =>
  (percentile(values, 0.5) -
    percentile(
      values.map((value) => -value),
      0.5,
    )) /
  2

/** One figure for each label: the median over the rounds. A ratio is thus never of times from different rounds. */
export function summarise(rounds) {
  return rounds[0].map((first, index) => {
    const values = rounds.map((figures) => figures[index].value)
    const value = median(values)
    const hasTarget = first.atMost !== undefined || first.atLeast !== undefined
    const met = hasTarget ? value <= (first.atMost ?? Infinity) && value >= (first.atLeast ?? -Infinity) : undefined
    return { ...first, value, values, met }
  })
}

const digits = (value) =>
  value.toLocaleString('en', Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 })

export function line({ label, value, values, unit, atMost, atLeast, met }) {
  const [low, high] = [Math.min(...values), Math.max(...values)]
  const spread = low < high ? `(${digits(low)} to ${digits(high)})` : ''
  const bound = atMost === undefined ? `at least ${atLeast}` : `at most ${atMost}`
  const verdict = met === undefined ? '' : `${met ? 'met' : 'MISSED'}: ${bound}`
  return `  ${label.padEnd(44)}${digits(value).padStart(10)} ${unit.padEnd(3)}${spread.padEnd(22)}${verdict}`.trimEnd()
}
