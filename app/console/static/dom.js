// Builds elements. Strings always become text nodes, so nothing a user wrote is parsed as HTML.

/** `h("a.button", {href}, "Open")`. Attributes and children that are null or false are left out. */
export function h(selector, ...content) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    // The content security policy forbids the attribute, but not the property.
    else if (key === "style") Object.assign(element.style, value);
    else if (isShown(value)) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, content);
}

/** Replaces the element's children. */
export function fill(element, ...content) {
  element.replaceChildren(...content.flat(Infinity).filter(isShown));
  return element;
}

/** Takes the keyboard and a screen reader to something that has just appeared. */
export function moveFocus(element, options) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus(options);
}

export function saveFile(blob, name) {
  const address = URL.createObjectURL(blob);
  h("a", { href: address, download: name }).click();
  URL.revokeObjectURL(address);
}

function isShown(value) {
  return value !== null && value !== undefined && value !== false;
}
