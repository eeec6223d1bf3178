import { QueryClient, QueryObserver } from '@tanstack/query-core'
import { expect, onTestFinished, test, vi } from 'vitest'
import { keepFresh, rowQuery, rowsQuery } from './index.js'

function setUp(get) {
  let move: (moved: object) => void
  let setStatus: (status: object) => void
  const indexer = {
    id: 'one',
    db: { a: { get }, b: { get } },
    onStateMoved(listener) {
      move = listener
      return () => {}
    },
    onStatus(listener) {
      setStatus = listener
      return () => {}
    },
  }
  const client = new QueryClient()
  keepFresh(client, indexer)
  const observe = (entity) => {
    const observer = new QueryObserver(client, rowQuery(indexer, entity, 1n))
    onTestFinished(observer.subscribe(() => {}))
    return () => observer.getCurrentResult().data
  }
  return { move, setStatus, observe }
}

test('keys tell apart indexers, bigints, orders and an undefined value', () => {
  const queries = [
    { where: { n: 1n } },
    { where: { n: '1n' } },
    { where: { n: 1 } },
    { where: { n: undefined } },
    { where: {} },
    { orderBy: { a: 'asc', b: 'asc' } },
    { orderBy: { b: 'asc', a: 'asc' } },
  ]
  const client = new QueryClient()
  for (const id of ['one', 'two', 'one'])
    for (const query of queries) client.setQueryData(rowsQuery({ id }, 'a', query).queryKey, 1)
  expect(client.getQueryCache().getAll()).toHaveLength(2 * queries.length)
})

test('a block refreshes the entities that it touched, and a retraction all', async () => {
  let value = 1
  const { move, observe } = setUp(async () => value)
  const [a, b] = [observe('a'), observe('b')]
  await expect.poll(() => [a(), b()]).toEqual([1, 1])
  value = 2
  move({ kind: 'applied', entities: ['a'] })
  await expect.poll(() => [a(), b()]).toEqual([2, 1])
  value = 3
  move({ kind: 'retracted' })
  await expect.poll(() => [a(), b()]).toEqual([3, 3])
})

test('a read that failed while the tab was outdated is made again when that is over', async () => {
  const get = vi.fn().mockRejectedValue({ code: 'OUTDATED', retryable: false })
  const { setStatus, observe } = setUp(get)
  setStatus({ phase: 'halted' })
  const a = observe('a')
  await expect.poll(() => get.mock.settledResults).toMatchObject([{ type: 'rejected' }])
  get.mockResolvedValue('row')
  setStatus({ phase: 'syncing' })
  await expect.poll(a).toBe('row')
})

test('a move during the first fetch is not lost', async () => {
  const { move, observe } = setUp(vi.fn().mockResolvedValueOnce('before').mockResolvedValue('after'))
  const a = observe('a')
  move({ kind: 'applied', entities: ['a'] })
  await expect.poll(a).toBe('after')
})
