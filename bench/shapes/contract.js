import { token } from '../../tests/support/token.js'

export const oneContract = (name, abi) => ({
  chainId: 31337,
  contracts: { [name]: { abi, address: token, startBlock: 0 } },
})
