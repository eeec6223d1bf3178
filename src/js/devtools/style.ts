// The style sheet of the panel's shadow root.

export const STYLE = `
:host { display: block; color-scheme: light dark; font: 13px/1.45 system-ui, sans-serif;
  --line: light-dark(#dde1e7, #2c323d); --quiet: light-dark(#5b6472, #9aa4b2); --accent: light-dark(#3b4fd8, #8f9dff) }
:host([floating]) { position: fixed; z-index: 2147483000; right: 12px; bottom: 12px; max-width: min(760px, 100vw - 24px) }
:host([floating]) .panel { max-height: 70vh; overflow: auto; box-shadow: 0 6px 30px #0004 }
.panel { padding: 12px 16px; border: 1px solid var(--line); border-radius: 12px;
  background: light-dark(#fff, #171b22); color: light-dark(#171b22, #e8ebf0) }
summary { cursor: pointer; font-weight: 600 }
h3 { margin: 16px 0 4px; font-size: 11px; letter-spacing: .06em; text-transform: uppercase; color: var(--quiet) }
p { margin: 6px 0; overflow-wrap: anywhere }
progress { width: 100%; height: 14px; accent-color: var(--accent) }
.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 4px 14px 4px 0; text-align: left; white-space: nowrap; border-bottom: 1px solid var(--line) }
th, .quiet { color: var(--quiet); font-weight: 400 }
td { font: 12px ui-monospace, monospace; max-width: 46ch; overflow: hidden; text-overflow: ellipsis }
button, select { font: inherit; color: inherit; padding: 3px 10px; margin-right: 6px; cursor: pointer;
  border: 1px solid var(--line); border-radius: 6px; background: light-dark(#f5f6f8, #222833) }
button:disabled { opacity: .45; cursor: default }
.error { color: light-dark(#b42318, #ff9b8f); white-space: pre-wrap }
`
