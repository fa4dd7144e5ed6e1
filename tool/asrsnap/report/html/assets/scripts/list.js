// The list of cards. Only a page of them is built at a time, so a large suite costs little.

const PAGE = 40;
const list = { clips: [], from: 0, to: 0 }; // the cards on the page are those of clips[from] up to clips[to]

/** Starts at the page that has the clip with this key, or at the first. */
function fillList(clips, key) {
  const at = Math.max(0, clips.findIndex((clip) => keyOf(clip) === key));
  audio.pause();
  list.clips = clips;
  list.from = list.to = at - (at % PAGE);
  byId("list").replaceChildren();
  showLater();
}

function showLater() {
  const page = list.clips.slice(list.to, list.to + PAGE);
  byId("list").append(...page.map(card));
  list.to += page.length;
  describeList();
}

function showEarlier() {
  const page = list.clips.slice(Math.max(0, list.from - PAGE), list.from);
  byId("list").prepend(...page.map(card));
  list.from -= page.length;
  describeList();
}

function describeList() {
  const shown = (list.to - list.from).toLocaleString("en");
  const all = list.clips.length.toLocaleString("en");
  byId("count").textContent = list.clips.length ? `Showing ${shown} of ${all}.` : "No clip matches.";
  byId("earlier").hidden = list.from === 0;
  byId("more").hidden = list.to === list.clips.length;
}

function focusCard(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "nearest" });
}

function cardWithKey(key) {
  return [...byId("list").children].find((element) => element.dataset.key === key);
}

/** One card down the list, or up it. */
function moveFocus(step) {
  const current = document.activeElement.closest(".clip");
  if (!current) return focusCard(byId("list").firstChild);
  if (step > 0 && !current.nextSibling) showLater();
  if (step < 0 && !current.previousSibling) showEarlier();
  focusCard(step > 0 ? current.nextSibling : current.previousSibling);
}

byId("more").addEventListener("click", showLater);
byId("earlier").addEventListener("click", showEarlier);
