// Writes values as the panel shows them.

export const formatCount = (value: number | null | undefined) => value?.toLocaleString('en-US') ?? '–'

export function formatBytes(size: number): string {
  return size < 1e6 ? `${(size / 1e3).toFixed(1)} kB` : `${(size / 1e6).toFixed(1)} MB`
}

export function formatField(value: unknown): string {
  if (value === undefined) return ''
  if (typeof value !== 'object') return String(value)
  return JSON.stringify(value, (_, member) => (typeof member === 'bigint' ? `${member}` : member))
}
