// Stands in for the Node modules that ethereum-indexer-utils imports, and never calls in a browser.
module.exports = {}
