// A cold sync over a WebSocket and through a wallet, beside one over HTTP.
import { ms, ratio } from '../figures.js'

export const rounds = 1

export async function round(lab) {
  const workload = await lab.workload()
  const time = async (settings) => {
    const sync = await lab.sync(workload, settings)
    await sync.tab.close()
    return sync.ms
  }
  const http = await time({})
  const socket = await time({ rpc: workload.url.replace('http', 'ws') })
  const wallet = await time({ throughWallet: true })
  return [
    ms('HTTP', http),
    ms('WebSocket', socket),
    ratio('WebSocket / HTTP', socket / http),
    ms('wallet', wallet),
    ratio('wallet / HTTP', wallet / http),
  ]
}
