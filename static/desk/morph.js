// Updates `node` in place to match `fresh`, so that the focus, the caret and a click in progress survive a reply.
// Children are matched by id, and otherwise by order. An element with data-keep in `fresh` is left as it is.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  if (fresh.hasAttribute("data-keep") || node.isEqualNode(fresh)) return;
  // A menu may have been opened while the request was on its way.
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const getKey = (child) => `${child.nodeName} ${child.getAttribute?.("id") ?? ["name", "class"].map((name) => child.getAttribute?.(name))}`;
  // writing.js adds the toolbars.
  const unused = Map.groupBy([...node.childNodes].filter((child) => !child.matches?.(".writing-toolbar")), getKey);
  const children = [...fresh.childNodes].map((child) => {
    const old = unused.get(getKey(child))?.shift();
    if (old) morph(old, child);
    return old ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  // Moving an element would take its focus, so text is put in order around the elements that are in order already.
  let next = null;
  for (const child of children.reverse()) {
    const isInOrder = child.parentNode === node && (!next || child.compareDocumentPosition(next) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (!isInOrder || (!child.tagName && child.nextSibling !== next)) node.insertBefore(child, next);
    next = child;
  }
}
