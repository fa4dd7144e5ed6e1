// Keeping the controls, the list and the address in step. Every change of view goes through `draw`.

const SELECTS = ["model", "show", "slice", "sort"];
const NO_FILTERS = { model: "", show: "", slice: "", group: "" };
const NOUNS = { model: "model", show: "filter", slice: "slice", sort: "order", group: "finding or mistake", clip: "clip" };
let view;

function fillSelects() {
  const add = (id, names) => names.forEach((name) => byId(id).add(new Option(name, name)));
  const useful = Object.keys(SHOWN).filter((name) => name === "everything" || data.clips.some(SHOWN[name]));
  add("show", [...useful, ...new Set(data.clips.map((clip) => clip.kind))]);
  add("model", Object.keys(data.models));
  add("slice", data.slices);
  if (data.clips.some((clip) => clip.timeline)) byId("sort").add(new Option("longest delay", "delay"));
}

const clipWithKey = (key) => data.clips.find((clip) => keyOf(clip) === key);

/** The keys of a view that name something which this page does not have, as in a link to an earlier report. */
function missingFrom(wanted) {
  const exists = (key) => {
    if (key === "clip") return clipWithKey(wanted.clip);
    if (key === "group") return Object.hasOwn(data.groups, wanted.group);
    return [...byId(key).options].some((option) => option.value === wanted[key]);
  };
  return Object.keys(NOUNS).filter((key) => wanted[key] && !exists(key));
}

function draw(wanted, built) {
  const missing = missingFrom(wanted);
  view = { ...wanted, ...Object.fromEntries(missing.map((key) => [key, ""])) };
  const isHidden = view.clip && !clipsOf(view).clips.includes(clipWithKey(view.clip));
  if (isHidden) view = { ...view, ...NO_FILTERS, show: "everything", q: "" };
  const sentences = missing.map((key) => `This report has no ${NOUNS[key]} “${wanted[key]}”.`);
  if (isHidden) sentences.push("The link's filters would hide its clip.");
  notify("missing", sentences.length && `${sentences.join(" ")} The clips below are shown without that.`);

  const { hidden, ...shown } = clipsOf(view);
  notify("hidden", hidden && `The filters hide ${plural(hidden, "more clip")} with these words.`);
  for (const id of SELECTS) byId(id).value = id === "show" ? shownBy(view) : view[id];
  if (byId("search").value !== view.q) byId("search").value = view.q;
  byId("active").replaceChildren(...Object.keys(NO_FILTERS).filter((key) => view[key]).map(filterChip));
  measureBar();
  fillList({ ...shown, group: view.group ? data.groups[view.group] : null }, view.clip, built);
}

function notify(id, sentence) {
  byId(id).hidden = !sentence;
  byId(id).firstElementChild.textContent = sentence || "";
}

function filterChip(key) {
  const name = key === "group" ? data.groups[view.group].title : view[key];
  const chip = makeButton(`button.${key}`, make("span", name), () => {
    go({ ...view, [key]: "", clip: "" });
    byId("clips").focus({ preventScroll: true });
  });
  chip.title = `Clear: ${name}`;
  chip.setAttribute("aria-label", chip.title);
  return chip;
}

function showTheList() {
  if (view.clip) focusCard(cardWithKey(view.clip));
  else byId("clips").scrollIntoView();
}

/** Puts the keyboard on the clip that it was last on, or else on the first. */
function enterTheList() {
  showTheList();
  if (!view.clip) (byId("list").firstChild ?? byId("clips")).focus({ preventScroll: true });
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

/** On a page that the reader has been on, the browser returns to where they were. */
function followAddress() {
  draw(viewOf(location.hash), history.state);
  if (history.state) cardWithKey(view.clip)?.focus({ preventScroll: true });
  else if (location.hash) showTheList();
}

for (const id of SELECTS) {
  byId(id).addEventListener("change", () => go({ ...view, [id]: byId(id).value, clip: "" }));
}
byId("search").addEventListener("input", () => go({ ...view, q: byId("search").value, clip: "" }, { isStep: !view.q }));
byId("hidden").lastElementChild.addEventListener("click", () => go({ ...view, ...NO_FILTERS, clip: "" }));
byId("missing").lastElementChild.addEventListener("click", () => go(view, { isStep: false }));
byId("to-clips").addEventListener("click", enterTheList);
byId("filters").addEventListener("click", () => {
  byId("filters").setAttribute("aria-expanded", byId("controls").classList.toggle("open"));
});
byId("list").addEventListener("focusin", (event) => {
  view.clip = event.target.closest(".clip").dataset.key;
  writeAddress(view, { isStep: false });
});
document.addEventListener("click", followLink);
addEventListener("popstate", followAddress);

// The bar of controls sticks to the top, and a card that is scrolled to must stop below it.
const measureBar = () => byId("list").style.setProperty("--bar", `${byId("controls").offsetHeight}px`);
new ResizeObserver(measureBar).observe(byId("controls"));

fillSelects();
followAddress();
