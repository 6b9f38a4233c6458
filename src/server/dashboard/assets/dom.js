// Making and updating elements. A string always becomes a text node, so nothing from a cluster can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Child | Child[]} Content */
/** @typedef {Record<string, string | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

const HANDLERS = ["onclick", "onchange"];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} [attributes] a string is the class; a function is a handler such as `onclick`
 * @param {...Content} content
 */
export function h(tag, attributes = {}, ...content) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value) element.setAttribute(name, value === true ? "" : value);
  }
  for (const node of nodes(content)) element.append(node);
  return element;
}

/**
 * Makes `parent` show `content`, and keeps the elements that are there already, with their focus and scroll position.
 * Elements are paired by `data-key`, or else by their order.
 * @param {Element} parent
 * @param {...Content} content
 */
export function patch(parent, ...content) {
  /** @type {Map<string, Node[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const alike = spare.get(identity(node)) ?? [];
    alike.push(node);
    spare.set(identity(node), alike);
  }
  const wanted = nodes(content).map((fresh) => {
    const old = spare.get(identity(fresh))?.pop();
    return old ? update(old, fresh) : fresh;
  });
  arrange(parent, wanted);
}

/**
 * Makes `wanted` the children of `parent`, and leaves alone those that are in place.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
export function arrange(parent, wanted) {
  const focused = document.activeElement;
  const kept = new Set(wanted);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  // An element that is moved loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @param {string} id of an element of index.html */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Content[]} content */
function nodes(content) {
  return content.flat().flatMap((child) => (child ? [typeof child === "string" ? new Text(child) : child] : []));
}

/** @param {Node} node */
function identity(node) {
  return node instanceof HTMLElement ? `${node.nodeName} ${node.dataset.key ?? ""}` : node.nodeName;
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (old instanceof Element && fresh instanceof Element) {
    // Whether a <details> is open is the reader's choice.
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    for (const name of HANDLERS) Reflect.set(old, name, Reflect.get(fresh, name));
    patch(old, [...fresh.childNodes]);
  } else if (old.nodeValue !== fresh.nodeValue) {
    old.nodeValue = fresh.nodeValue;
  }
  return old;
}
