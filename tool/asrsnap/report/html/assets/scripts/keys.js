// Reading the clips from the keyboard.

const pressInCard = (selector) => document.activeElement.closest(".clip")?.querySelector(selector)?.click();

const KEYS = {
  "/": () => byId("search").focus(),
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  p: () => pressInCard(".play"),
  c: () => pressInCard(".play-changes"),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select");
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (isTyping || isShortcut || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});
