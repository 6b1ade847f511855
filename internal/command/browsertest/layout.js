// Gives the page's layout faults as a list of sentences.
(() => {
  const smallestFont = 11;
  const slack = 1; // Pixels that rounding may account for.
  const faults = new Set();

  const intersect = (a, b) => ({
    left: Math.max(a.left, b.left), right: Math.min(a.right, b.right),
    top: Math.max(a.top, b.top), bottom: Math.min(a.bottom, b.bottom),
  });
  const hasArea = box => box.right - box.left > slack && box.bottom - box.top > slack;

  function fontSize(element) {
    const matrix = element.getScreenCTM?.();
    const scale = matrix ? Math.hypot(matrix.c, matrix.d) : 1;
    return parseFloat(getComputedStyle(element).fontSize) * scale;
  }

  // A line's box has room above and below the letters, which neighbouring lines may share.
  function letterBox(line, size) {
    const middle = (line.top + line.bottom) / 2;
    const half = Math.min(size, line.height) * 0.4;
    return { left: line.left, right: line.right, top: middle - half, bottom: middle + half };
  }

  // Returns the part of box that the element's ancestors show, and whether they hide any of it for good.
  function clip(box, element) {
    let isCut = false;
    for (let parent = element; parent && parent !== document.body; parent = parent.parentElement) {
      const style = getComputedStyle(parent);
      if (style.overflow === "visible") continue;
      const frame = parent.getBoundingClientRect();
      const scrolls = overflow => parent instanceof HTMLElement && ["auto", "scroll"].includes(overflow);
      const isAbridged = style.textOverflow === "ellipsis" && element.closest("[title]");
      const passesSide = box.left < frame.left - slack || box.right > frame.right + slack;
      const passesEnd = box.top < frame.top - slack || box.bottom > frame.bottom + slack;
      const isBeforeStart = box.left + parent.scrollLeft < frame.left - slack; // No scrolling reaches it.
      isCut ||= isBeforeStart || (passesSide && !scrolls(style.overflowX) && !isAbridged);
      isCut ||= passesEnd && !scrolls(style.overflowY);
      box = intersect(box, frame);
      if (!hasArea(box)) break;
    }
    return { box, isCut: isCut || (hasArea(box) && box.left + scrollX < -slack) };
  }

  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) {
    faults.add(`the page scrolls sideways: it is ${root.scrollWidth} px wide in a window of ${root.clientWidth}`);
  }

  const shown = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const element = node.parentElement;
    if (!node.data.trim() || !element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) continue;
    const name = JSON.stringify(node.data.trim().slice(0, 60));
    const size = fontSize(element);
    const range = document.createRange();
    range.selectNodeContents(node);
    for (const line of [...range.getClientRects()].filter(hasArea)) {
      if (size < smallestFont - 0.01) faults.add(`${name} is drawn at ${size.toFixed(1)} px`);
      const { box, isCut } = clip(letterBox(line, size), element);
      if (isCut) faults.add(`${name} is cut off`);
      for (const other of shown) {
        if (other.node !== node && hasArea(intersect(box, other.box))) faults.add(`${other.name} overlaps ${name}`);
      }
      shown.push({ node, name, box });
    }
  }
  return [...faults];
})()
