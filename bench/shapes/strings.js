import { parseAbi } from 'viem'
import { token } from '../../tests/support/token.js'
import { oneContract } from './contract.js'

const abi = parseAbi(['event Posted(address indexed author, string title, string body, uint256[] tags)'])
const words = ['swap', 'vote', 'the', 'proposal', 'treasury', 'of', 'grant', 'déjà', '"quorum"', '投票', 'ship', '🚀']

export const strings = () => ({
  events(random) {
    const authors = random.addresses(20_000)
    const text = (most) =>
      Array.from({ length: 1 + random.below(most) }, () => words[random.below(words.length)]).join(' ')
    const tags = () => Array.from({ length: random.below(6) }, random.amount)
    return () => ({
      address: token,
      event: abi[0],
      args: { author: random.skewed(authors), title: text(5), body: text(30), tags: tags() },
    })
  },
  processor: {
    ...oneContract('forum', abi),
    entities: {
      author: {
        key: ['author'],
        fields: { author: 'address', written: 'uint32', title: 'string', body: 'string', tags: 'uint256[]' },
      },
    },
    on: {
      'forum.Posted'({ args: { author, title, body, tags } }, { db }) {
        db.author.set({ author, written: (db.author.get(author)?.written ?? 0) + body.length, title, body, tags })
      },
    },
  },
})
