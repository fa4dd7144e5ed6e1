// Reading the clips from the keyboard.

const pressInCard = (selector) => cardWithKey(view.clip)?.querySelector(selector)?.click();

const KEYS = {
  "/": () => byId("search").focus(),
  j: () => moveFocus(view.clip, 1),
  k: () => moveFocus(view.clip, -1),
  p: () => pressInCard(".play"),
  c: () => pressInCard(".play-changes"),
};

const KEYS_IN_SEARCH = {
  Enter: () => list.clips.length && enterTheList(),
  Escape: () => {
    if (view.q) go({ ...view, q: "" });
    enterTheList();
  },
};

document.addEventListener("keydown", (event) => {
  const keys = event.target.id === "search" ? KEYS_IN_SEARCH : KEYS;
  const isForTheBrowser = event.ctrlKey || event.metaKey || event.altKey || event.isComposing;
  if (isForTheBrowser || event.target.matches("select") || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
});
