import type { Address, Hex } from 'tabfold'

interface Deployment {
  rpc: string
  chainId: number
  token: Address
  factory: Address
  accounts: Address[]
}

export const deployment: Deployment = await (await fetch('/chain')).json()

/** Has the local chain do something, and gives the transaction's hash if there was one. */
export async function act(action: string, details: object = {}): Promise<Hex | undefined> {
  const response = await fetch(`/chain/${action}`, { method: 'POST', body: JSON.stringify(details) })
  const { hash, error } = await response.json()
  if (error) throw new Error(error)
  return hash ?? undefined
}
