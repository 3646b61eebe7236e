// Makes one element like another by changing only what differs. An element that stays keeps
// its focus, selection and scroll position. Children are matched by id, and otherwise in order.

export function patch(current, next) {
  if (current.nodeType !== Node.ELEMENT_NODE) {
    if (current.nodeValue !== next.nodeValue) current.nodeValue = next.nodeValue;
  } else if (!current.isEqualNode(next)) {
    patchAttributes(current, next);
    patchChildren(current, next);
  }
}

function patchAttributes(current, next) {
  for (const name of current.getAttributeNames()) {
    // Whether a <details> is open is the reader's choice.
    if (!next.hasAttribute(name) && name !== "open") current.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
}

const keyOf = (node) => `${node.nodeName}#${node.id ?? ""}`;

// White space between elements would otherwise be matched in order, and so drag them around.
const isGap = (node) => node.nodeType === Node.TEXT_NODE && node.nodeValue.trim() === "";

function patchChildren(current, next) {
  const unclaimed = new Map();
  for (const node of current.childNodes) {
    if (isGap(node)) continue;
    if (!unclaimed.has(keyOf(node))) unclaimed.set(keyOf(node), []);
    unclaimed.get(keyOf(node)).push(node);
  }
  const pairs = [...next.childNodes].map((node) => [isGap(node) ? undefined : unclaimed.get(keyOf(node))?.shift(), node]);

  // What has gone is removed first, so that nothing which stays has to move past it.
  const kept = new Set(pairs.map(([old]) => old));
  for (const node of [...current.childNodes]) if (!kept.has(node)) node.remove();

  let cursor = current.firstChild;
  for (const [old, node] of pairs) {
    if (old && old === cursor) cursor = cursor.nextSibling;
    else current.insertBefore(old ?? node, cursor);
    if (old) patch(old, node);
  }
}
