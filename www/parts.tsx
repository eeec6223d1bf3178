import { type ReactNode, useEffect, useRef, useState } from 'react'
import type { Indexer } from 'tabfold'
import { mountDevtools } from 'tabfold/devtools'
import { useStatus } from 'tabfold/react'
import { act } from './deployment.js'

export const count = (value: number | bigint | null | undefined) => value?.toLocaleString('en-US') ?? '–'
export const tokens = (amount: bigint) => count(amount / 10n ** 18n)

export const Short = ({ hex }: { hex: string }) => <code title={hex}>{`${hex.slice(0, 6)}…${hex.slice(-4)}`}</code>

export function Problem({ error }: { error: { message: string } | null | undefined }) {
  return (
    error && (
      <p className="problem" role="alert">
        {error.message}
      </p>
    )
  )
}

export function Card({ title, error, children }: { title: string; error?: Error | undefined; children: ReactNode }) {
  return (
    <section className="card">
      <h2>{title}</h2>
      <Problem error={error} />
      {children}
    </section>
  )
}

export function Table({ head, rows }: { head: string[]; rows: { key: string; cells: ReactNode[] }[] | undefined }) {
  if (!rows?.length) return <p className="quiet">{rows ? 'Nothing yet.' : 'Loading…'}</p>
  return (
    <div className="scroll">
      <table>
        <thead>
          <tr>
            {head.map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ key, cells }) => (
            <tr key={key}>
              {head.map((heading, column) => (
                <td key={heading}>{cells[column]}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}

/** A button that is off while its work runs, and shows why it failed. */
export function Action({
  run,
  primary,
  children,
}: {
  run(): Promise<unknown>
  primary?: boolean
  children: ReactNode
}) {
  const [state, setState] = useState<{ busy?: boolean; error?: Error }>({})
  const click = () => {
    setState({ busy: true })
    run().then(
      () => setState({}),
      (error) => setState({ error }),
    )
  }
  return (
    <>
      <button type="button" className={primary ? 'primary' : ''} disabled={state.busy} onClick={click}>
        {children}
      </button>
      <Problem error={state.error} />
    </>
  )
}

export const Reorg = () => <Action run={() => act('reorg')}>Force a reorg</Action>

/** Sync progress, attached tabs and the last retraction, with a page's buttons below. */
export function Sync<P>({
  indexer,
  error,
  children,
}: {
  indexer: Indexer<P> | undefined
  error: Error | undefined
  children?: ReactNode
}) {
  const status = useStatus(indexer)
  const [tabs, setTabs] = useState<number>()
  const [forkPoint, setForkPoint] = useState<number>()
  useEffect(() => indexer?.onTabs(setTabs), [indexer])
  useEffect(
    () => indexer?.onStateMoved((moved) => moved.kind === 'retracted' && setForkPoint(moved.forkPoint)),
    [indexer],
  )
  const phase = status?.phase ?? (error ? 'halted' : 'connecting')
  return (
    <section className="card wide">
      <dl>
        <div>
          <dt>Status</dt>
          <dd className={`phase ${phase}`}>{phase}</dd>
        </div>
        <div>
          <dt>Indexed / head</dt>
          <dd>
            {count(status?.indexed)} / {count(status?.head)}
          </dd>
        </div>
        <div>
          <dt>Attached tabs</dt>
          <dd>{count(tabs)}</dd>
        </div>
        <div>
          <dt>Last reorg, back to</dt>
          <dd>{count(forkPoint)}</dd>
        </div>
      </dl>
      <progress value={status?.progress ?? 0} aria-label="Sync progress" />
      <Problem error={error ?? status?.error} />
      <div className="actions">
        {children}
        <button type="button" onClick={() => window.open(location.href, '_blank', 'noopener')}>
          Open another tab
        </button>
      </div>
    </section>
  )
}

export function Devtools<P>({ indexer }: { indexer: Indexer<P> | undefined }) {
  const place = useRef<HTMLDivElement>(null)
  useEffect(() => indexer && mountDevtools(indexer, place.current!), [indexer])
  return <div ref={place} className="wide" />
}
