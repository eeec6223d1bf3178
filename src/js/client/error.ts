export { failure, TabfoldError } from '../error.js' // TRANSITIONAL
