// Which clips a view shows, and in what order.

const SHOWN = {
  differences: (clip) => clip.kind !== "same" || clip.tone || clip.known,
  failing: (clip) => clip.tone,
  "more errors": (clip) => clip.added > 0,
  "fewer errors": (clip) => clip.added < 0,
  "let through": (clip) => clip.letThrough,
  "known failures": (clip) => clip.known,
  fragile: (clip) => clip.fragile,
  "with errors": (clip) => clip.errors > 0,
  everything: () => true,
};

const errorRate = (clip) => (clip.errors === undefined ? -1 : clip.errors / (clip.tokens || 1));
const delayOf = (clip) => clip.timeline?.delay.new ?? Number.MIN_SAFE_INTEGER;
const ORDERS = {
  worst: () => 0, // they come in that order
  changed: (a, b) => (b.changed ?? 0) - (a.changed ?? 0),
  rate: (a, b) => errorRate(b) - errorRate(a),
  delay: (a, b) => delayOf(b) - delayOf(a),
  id: (a, b) => naturally.compare(a.id, b.id),
};

const anyDiffers = data.clips.some(SHOWN.differences);

/** With no choice made, the differences; but a search, or a group, looks at every clip. */
function shownBy(view) {
  if (view.show) return view.show;
  return view.q.trim() || view.group || !anyDiffers ? "everything" : "differences";
}

function filterOf(view) {
  const show = shownBy(view);
  const isShown = Object.hasOwn(SHOWN, show) ? SHOWN[show] : (clip) => clip.kind === show;
  const slice = data.slices.indexOf(view.slice);
  const group = view.group && new Set(data.groups[view.group].clips.map((at) => data.clips[at]));
  return (clip) =>
    isShown(clip) &&
    (!view.model || clip.model === view.model) &&
    (!view.slice || clip.slices?.includes(slice)) &&
    (!group || group.has(clip));
}

/** The clips of a view, what its search `found`, and how many of those its filters hide. */
function clipsOf(view) {
  const found = search(view.q);
  const clips = found.clips.filter(filterOf(view)).sort(ORDERS[view.sort || "worst"]);
  // A common mistake has more clips than the page has room for the audio of.
  if (view.group && !view.sort) clips.sort((a, b) => hasSound(b) - hasSound(a));
  return { clips, found, hidden: view.q.trim() ? found.clips.length - clips.length : 0 };
}
