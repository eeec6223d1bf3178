/** Makes this shared worker answer `{ job, … }` messages. Gives the list of its ports. */
export function serve(jobs) {
  const ports = []
  self.onconnect = ({ ports: [port] }) => {
    ports.push(port)
    port.onmessage = async ({ data }) => {
      try {
        port.postMessage({ value: await jobs[data.job](data) })
      } catch (error) {
        port.postMessage({ error: `${error}\n${error.stack}` })
      }
    }
  }
  return ports
}
