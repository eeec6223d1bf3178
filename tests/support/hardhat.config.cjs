module.exports = { paths: { cache: '../../target/hardhat' } }
