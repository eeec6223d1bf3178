import { defineProcessor } from 'tabfold/processor'
import balances from './balances.processor.js'

/** The same logs and the same table, folded another way: holders are ranked by all that they have sent. */
export default (params: Parameters<typeof balances>[0]) =>
  defineProcessor({
    ...balances(params),
    on: {
      'token.Transfer'({ args: { from, value } }, { db }) {
        if (BigInt(from) !== 0n) db.holder.set({ owner: from, score: (db.holder.get(from)?.score ?? 0n) + value })
      },
    },
  })
