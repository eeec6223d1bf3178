import { StrictMode, useSyncExternalStore } from 'react'
import { createRoot } from 'react-dom/client'
import { AnyContract } from './pages/AnyContract.js'
import { Gallery } from './pages/Gallery.js'
import { Pools } from './pages/Pools.js'
import { Token } from './pages/Token.js'

const pages = [
  { hash: '#token', title: 'Token', Page: Token },
  { hash: '#pools', title: 'Pools', Page: Pools },
  { hash: '#gallery', title: 'Gallery', Page: Gallery },
  { hash: '#any', title: 'Any contract', Page: AnyContract },
]

function onNavigation(changed: () => void) {
  addEventListener('hashchange', changed)
  return () => removeEventListener('hashchange', changed)
}

function App() {
  const hash = useSyncExternalStore(onNavigation, () => location.hash)
  const current = pages.find((page) => page.hash === hash) ?? pages[0]!
  return (
    <>
      <header>
        <h1>tabfold</h1>
        <p className="quiet">An EVM indexer that runs in this browser. Every tab shares one copy of it.</p>
        <nav>
          {pages.map((page) => (
            <a key={page.hash} href={page.hash} aria-current={page === current ? 'page' : undefined}>
              {page.title}
            </a>
          ))}
        </nav>
      </header>
      <main>
        <current.Page />
      </main>
    </>
  )
}

createRoot(document.getElementById('app')!).render(
  <StrictMode>
    <App />
  </StrictMode>,
)
