import { type Address, defineProcessor } from 'tabfold/processor'
import { erc721Abi } from 'viem'

/** One account's NFTs on any contract. Only transfers from or to that account are fetched. */
export default ({ chainId, account }: { chainId: number; account: Address }) =>
  defineProcessor({
    chainId,
    contracts: { nft: { abi: erc721Abi, startBlock: 0, events: { Transfer: [{ from: account }, { to: account }] } } },
    entities: {
      item: { key: ['collection', 'id'], fields: { collection: 'address', id: 'uint256', since: 'uint48' } },
    },
    on: {
      'nft.Transfer'({ address, args: { to, tokenId }, blockNumber }, { db }) {
        if (to === account) db.item.set({ collection: address, id: tokenId, since: blockNumber })
        else db.item.delete([address, tokenId])
      },
    },
  })
