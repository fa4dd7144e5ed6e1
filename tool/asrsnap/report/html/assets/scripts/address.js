// The view is kept in the address, after the #, so that a link, Back and reload all agree with the controls.
//
//   model, slice   only that model's or that slice's clips
//   show           a name in SHOWN, or a kind of clip; when empty, the page chooses
//   group          the clips behind one finding or mistake
//   q, sort        the search, and a name in ORDERS
//   clip           the clip in focus, as model/id

const VIEW_KEYS = ["model", "show", "slice", "group", "q", "sort", "clip"];

function viewOf(hash) {
  const written = new URLSearchParams(hash.slice(1));
  return Object.fromEntries(VIEW_KEYS.map((key) => [key, written.get(key) ?? ""]));
}

function hashOf(view) {
  const set = VIEW_KEYS.filter((key) => view[key]).map((key) => [key, view[key]]);
  return `#${new URLSearchParams(set).toString().replaceAll("%2F", "/")}`;
}

/** A step can be undone with Back. Typing, and moving between clips, only amend the last one. */
function writeAddress(view, { isStep }) {
  const hash = hashOf(view);
  const built = { from: list.from, to: list.to }; // so that Back and reload find the page as long as it was
  if (isStep && hash !== (location.hash || "#")) history.pushState(built, "", hash);
  else history.replaceState(built, "", hash);
}
