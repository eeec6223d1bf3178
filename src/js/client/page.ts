// What the page is doing. Where there is no page, it is visible, online and awake.

import type { Detach } from '../types/index.js'

/** Capturing, since some of these events are sent to the document and do not bubble. */
export function onPage(types: string[], listener: () => void): Detach {
  for (const type of types) globalThis.addEventListener?.(type, listener, true)
  return () => {
    for (const type of types) globalThis.removeEventListener?.(type, listener, true)
  }
}

export const presence = () => ({
  visible: !globalThis.document?.hidden,
  online: globalThis.navigator?.onLine !== false,
})

export const onPresence = (listener: () => void) => onPage(['visibilitychange', 'online', 'offline'], listener)

/** The page is about to be frozen, put in the back/forward cache, or closed. */
export const onSleep = (listener: () => void) => onPage(['freeze', 'pagehide'], listener)

export const onWake = (listener: () => void) => onPage(['resume', 'pageshow'], listener)
