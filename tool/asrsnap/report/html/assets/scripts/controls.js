// Keeping the controls, the list and the address in step. Every change of view goes through `draw`.

const SELECTS = ["model", "show", "slice", "sort"];
const NO_FILTERS = { model: "", show: "", slice: "", group: "" };
let view;

function fillSelects() {
  const add = (id, names) => names.forEach((name) => byId(id).add(new Option(name, name)));
  const useful = Object.keys(SHOWN).filter((name) => name === "everything" || data.clips.some(SHOWN[name]));
  add("show", [...useful, ...new Set(data.clips.map((clip) => clip.kind))]);
  add("model", Object.keys(data.labels));
  add("slice", data.slices);
}

/** The view without what this page does not have, as in a link to an earlier report, and with its clip in sight. */
function possible(wanted) {
  const next = { ...wanted };
  for (const id of SELECTS) {
    if (![...byId(id).options].some((option) => option.value === next[id])) next[id] = "";
  }
  if (!Object.hasOwn(data.groups, next.group)) next.group = "";
  const clip = data.clips.find((one) => keyOf(one) === next.clip);
  if (!clip) return { ...next, clip: "" };
  if (clipsOf(next).clips.includes(clip)) return next;
  return { ...next, ...NO_FILTERS, show: "everything", q: "" };
}

function draw(wanted) {
  view = possible(wanted);
  const { clips, hidden } = clipsOf(view);
  for (const id of SELECTS) byId(id).value = id === "show" ? shownBy(view) : view[id];
  if (byId("search").value !== view.q) byId("search").value = view.q;
  byId("group").hidden = !view.group;
  byId("group").firstElementChild.textContent = view.group && data.groups[view.group].title;
  byId("hidden").hidden = !hidden;
  byId("hidden").firstElementChild.textContent = `The filters hide ${plural(hidden, "more clip")} with these words.`;
  fillList(clips, view.clip);
}

function showTheList() {
  if (view.clip) focusCard(cardWithKey(view.clip));
  else byId("clips").scrollIntoView();
}

function go(wanted, { isStep = true } = {}) {
  draw(wanted);
  writeAddress(view, { isStep });
  showTheList();
}

function followLink(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.closest(".clip")) return focusCard(link.closest(".clip"));
  go(viewOf(link.hash));
  if (!view.clip) byId("clips").focus({ preventScroll: true });
}

for (const id of SELECTS) {
  byId(id).addEventListener("change", () => go({ ...view, [id]: byId(id).value, clip: "" }));
}
byId("search").addEventListener("input", () => go({ ...view, q: byId("search").value, clip: "" }, { isStep: !view.q }));
byId("group").lastElementChild.addEventListener("click", () => go({ ...view, group: "", clip: "" }));
byId("hidden").lastElementChild.addEventListener("click", () => go({ ...view, ...NO_FILTERS, clip: "" }));
byId("to-clips").addEventListener("click", () => byId("clips").scrollIntoView());
byId("filters").addEventListener("click", () => {
  byId("filters").setAttribute("aria-expanded", byId("controls").classList.toggle("open"));
});
byId("list").addEventListener("focusin", (event) => {
  view.clip = event.target.closest(".clip").dataset.key;
  writeAddress(view, { isStep: false });
});
document.addEventListener("click", followLink);
addEventListener("popstate", () => {
  draw(viewOf(location.hash));
  if (view.clip) showTheList(); // otherwise the browser returns to where the reader was
});

// The bar of controls sticks to the top, and a card that is scrolled to must stop below it.
const measureBar = () => byId("list").style.setProperty("--bar", `${byId("controls").offsetHeight}px`);
new ResizeObserver(measureBar).observe(byId("controls"));

fillSelects();
measureBar();
draw(viewOf(location.hash));
if (hashOf(view) !== "#") showTheList();
