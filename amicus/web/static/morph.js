// Makes a node look like another by changing as little as it can. What a browser ties to a node
// then stays: the selection, the focus, a scroll position, an opened <details>.

export function morph(node, wanted) {
  if (node.nodeName !== wanted.nodeName) node.replaceWith(wanted);
  else if (node instanceof CharacterData) morphText(node, wanted.data);
  else morphElement(node, wanted);
}

/** Setting the whole text would collapse a selection in it, so the common start is left alone. */
function morphText(node, text) {
  const old = node.data;
  if (old === text) return;
  let same = 0;
  while (same < old.length && old[same] === text[same]) same += 1;
  node.replaceData(same, old.length - same, text.slice(same));
}

function morphElement(element, wanted) {
  for (const name of element.getAttributeNames()) {
    if (name !== "open" && !wanted.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  const [children, wantedChildren] = [[...element.childNodes], [...wanted.childNodes]];
  for (const extra of children.slice(wantedChildren.length)) extra.remove();
  for (const [index, child] of wantedChildren.entries()) {
    if (index < children.length) morph(children[index], child);
    else element.append(child);
  }
}
