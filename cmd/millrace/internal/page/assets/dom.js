// Views are built from nodes, never from markup, so a string is always text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

// A view may give lists of children, and leave one out with `condition && child`.
const present = children => children.flat(Infinity).filter(Boolean);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const span = (kind, ...children) => html('span', {class: kind}, children);

export const empty = (...children) => html('p', {class: 'empty'}, children);

// A heading that starts with # is that of a column of numbers.
export function table(headings, rows) {
  const heading = text => html('th', {scope: 'col', class: text.startsWith('#') && 'number'}, text.replace('#', ''));
  return html('table', {}, html('thead', {}, html('tr', {}, headings.map(heading))), html('tbody', {}, rows));
}

export const numberCell = (text, isAlarming) => html('td', {class: isAlarming ? 'number alarming' : 'number'}, text);

// Gives parent the children by changing only what differs, so that focus, selection and scrolling outlast a refresh.
export function show(parent, ...children) {
  const wanted = present(children).map(child => (typeof child === 'string' ? new Text(child) : child));
  wanted.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (!old.isEqualNode(node)) update(old, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, node) {
  if (node instanceof Text) {
    old.data = node.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const {name, value} of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  show(old, [...node.childNodes]);
}
