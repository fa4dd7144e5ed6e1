// Making elements. A clip's text only ever reaches the page through these, as text nodes and never as markup.

const byId = (id) => document.getElementById(id);

/** `make("p.muted", "text", child)`. A child that is undefined, null, false or 0 is left out. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  element.append(...children.filter(Boolean));
  return element;
}

function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function makeButton(selector, label, onClick) {
  const button = make(selector, label);
  button.addEventListener("click", onClick);
  return button;
}

/** What a reader can unfold. It is built only then, since most never are. */
function foldedView(title, build) {
  const view = make("details", make("summary", title));
  view.addEventListener("toggle", () => view.append(build()), { once: true });
  return view;
}

function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
