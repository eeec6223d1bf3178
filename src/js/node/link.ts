// A link to a core that runs in the same thread as its client.

import type { Host } from '#core'
import type { Dial } from '../client/link.js'

export const dialHost =
  (host: Host): Dial =>
  (events) => {
    let isOpen = true
    // The core may answer from inside `receive`, and a link must not call its session back from inside `send`.
    const defer = (event: () => void) =>
      queueMicrotask(() => {
        if (isOpen) event()
      })
    const session = host.open((frame: string) => defer(() => events.frame(frame)))
    defer(events.open)
    return {
      send: (request) => host.receive(session, new TextEncoder().encode(request)),
      close() {
        if (isOpen) host.close(session)
        isOpen = false
      },
    }
  }
