// Tells whether the page is visible, online or suspended. Where there is no page, it counts as visible and online.

import type { Detach } from '../types/index.js'

/** Listens in the capture phase, since some of these events are sent to the document and do not bubble. */
function onPage(types: string[], listener: () => void): Detach {
  for (const type of types) globalThis.addEventListener?.(type, listener, true)
  return () => {
    for (const type of types) globalThis.removeEventListener?.(type, listener, true)
  }
}

/** The worker polls less often while its tabs are hidden or offline. */
export const presence = () => ({
  visible: !globalThis.document?.hidden,
  online: globalThis.navigator?.onLine !== false,
})

export const onPresence = (listener: () => void) => onPage(['visibilitychange', 'online', 'offline'], listener)

/** The page is about to be frozen, put in the back/forward cache, or closed. */
export const onSleep = (listener: () => void) => onPage(['freeze', 'pagehide'], listener)

/** The page runs again after `onSleep`, or is shown for the first time. */
export const onWake = (listener: () => void) => onPage(['resume', 'pageshow'], listener)
