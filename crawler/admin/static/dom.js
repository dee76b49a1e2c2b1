// Building and updating elements. Text only ever becomes text nodes, so nothing crawled can become markup.

const SVG_TAGS = new Set(["svg", "path", "line"]);
const HANDLERS = ["onclick", "onsubmit", "onchange", "oninput", "onkeydown"];

/** `h("td.num", {title}, ...children)`. Children that are null, false or "" are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value == null || value === false) continue;
    if (HANDLERS.includes(name)) element[name] = value;
    else if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

const kindOf = (node) => `${node.nodeName} ${node.classList?.[0]} ${node.dataset?.key ?? node.getAttribute?.("name")}`;

/** What a control holds until the reader changes it. */
function givenValue(node) {
  if (node.nodeName === "SELECT") return node.querySelector("[selected]")?.value;
  return node.matches("textarea, input:not([type=file], [type=checkbox])") ? node.defaultValue : undefined;
}

/** Make `old` look like `fresh` in place, so that focus, selection, scrolling and typed text survive. */
export function morph(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const [given, wanted, held] = [givenValue(old), givenValue(fresh), old.value];
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  morphChildren(old, fresh);
  // The reader's value stands until the view gives a new one.
  const isStillOffered = old.nodeName === "SELECT" && [...old.options].some((option) => option.value === held);
  const value = wanted !== given ? wanted : isStillOffered ? held : undefined;
  if (value !== undefined && old.value !== value) old.value = value;
}

/** Children are paired by kind and key, so that one that comes or goes does not disturb the others. */
function morphChildren(old, fresh) {
  const unpaired = Map.groupBy(old.childNodes, kindOf);
  const children = [...fresh.childNodes].map((child) => {
    const twin = unpaired.get(kindOf(child))?.shift();
    if (twin) morph(twin, child);
    return twin ?? child;
  });
  // Rows must not move away under someone who is typing in one.
  if (old.nodeName === "TBODY" && old.querySelector("input:focus")) return;
  for (const child of [...unpaired.values()].flat()) child.remove();
  let next = old.firstChild;
  for (const child of children) {
    // To move a node would take the focus from it, so the others move around it.
    if (child === next || child.contains(document.activeElement)) next = child.nextSibling;
    else old.insertBefore(child, next);
  }
}
