// Builds and updates elements, in place of a framework.

export type Child = Node | string | false | null | undefined

/** Makes an element. Strings become text nodes, so nothing from the chain is ever parsed as markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<Omit<HTMLElementTagNameMap[Tag], 'innerHTML' | 'outerHTML'>> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children.filter((child): child is Node | string => !!child))
  return element
}

export function table(headings: string[], rows: Child[][]): HTMLElement {
  if (rows.length === 0) return h('p', { className: 'quiet' }, 'None.')
  const head = h('tr', {}, ...headings.map((heading) => h('th', { scope: 'col' }, heading)))
  const body = rows.map((cells) => h('tr', {}, ...cells.map((cell) => h('td', {}, cell))))
  return h('div', { className: 'scroll' }, h('table', {}, h('thead', {}, head), h('tbody', {}, ...body)))
}

/**
 * Makes `child` the only child. An equal one that is there stays, and keeps its focus, selection and scroll position.
 */
export function update(parent: Element, child: Element): void {
  if (!parent.firstElementChild?.isEqualNode(child)) parent.replaceChildren(child)
}

export const shortId = (id: string) => h('span', { title: id }, id.length > 12 ? `${id.slice(0, 10)}…` : id)
