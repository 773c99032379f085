// Builds nodes, never markup, so that text stays text.

export function make<Name extends keyof HTMLElementTagNameMap>(
  name: Name,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Name] {
  const element = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

/** The attributes of a part that a keyboard has to be able to scroll. */
export const scrolling = (name: string) => ({ tabindex: "0", role: "group", "aria-label": name });
