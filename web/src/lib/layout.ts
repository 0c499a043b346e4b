/** From the top of the page, whatever is scrolled or sliding in. */
export const topOf = (element: Element | null | undefined): number =>
  element instanceof HTMLElement ? element.offsetTop + topOf(element.offsetParent) : 0;
