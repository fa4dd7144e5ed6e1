// The list of cards. Only a page of them is built at a time, so a large suite costs little.

const PAGE = 40;
// The cards on the page are those of clips[from] up to clips[to]. They mark what the search `found`, and the `group`.
const list = { clips: [], from: 0, to: 0, found: null, group: null };

/** Builds the cards that were `built` before a reload, or else the page that has the clip with this key. */
function fillList(shown, key, built) {
  audio.pause();
  Object.assign(list, shown);
  const at = list.clips.findIndex((clip) => keyOf(clip) === key);
  const stillFits = built && built.to <= list.clips.length && (at < 0 || (built.from <= at && at < built.to));
  list.from = list.to = stillFits ? built.from : Math.max(0, at - (at % PAGE));
  byId("list").replaceChildren();
  showLater(Math.max(PAGE, stillFits ? built.to - built.from : 0));
}

/** Gives the first of the new cards. */
function showLater(count = PAGE) {
  const cards = list.clips.slice(list.to, list.to + count).map(card);
  byId("list").append(...cards);
  list.to += cards.length;
  describeList();
  return cards[0];
}

/** Gives the last of the new cards. */
function showEarlier() {
  const cards = list.clips.slice(Math.max(0, list.from - PAGE), list.from).map(card);
  byId("list").prepend(...cards);
  list.from -= cards.length;
  describeList();
  return cards.at(-1);
}

function describeList() {
  const shown = (list.to - list.from).toLocaleString("en");
  const all = list.clips.length.toLocaleString("en");
  const count = `Showing ${shown} of ${all}. ${list.found.note ?? ""}`;
  byId("count").textContent = list.clips.length ? count : "No clip matches.";
  byId("earlier").hidden = list.from === 0;
  byId("more").hidden = list.to === list.clips.length;
}

function focusCard(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: element.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
}

function cardWithKey(key) {
  return [...byId("list").children].find((element) => element.dataset.key === key);
}

/** One card down the list, or up it, from the card with this key. With none, the first card in sight. */
function moveFocus(key, step) {
  const current = cardWithKey(key);
  const isInSight = (element) => element.getBoundingClientRect().top >= byId("controls").offsetHeight;
  if (!current) focusCard([...byId("list").children].find(isInSight) ?? byId("list").lastChild);
  else if (step > 0) focusCard(current.nextSibling ?? showLater() ?? current);
  else focusCard(current.previousSibling ?? showEarlier() ?? current);
}

byId("more").addEventListener("click", () => focusCard(showLater()));
byId("earlier").addEventListener("click", () => focusCard(showEarlier()));
