// Which clips a view shows, and in what order. report/page_clips.py describes a clip's fields.

const data = JSON.parse(byId("data").textContent);
const keyOf = (clip) => `${clip.model}/${clip.id}`;

const SHOWN = {
  differences: (clip) => clip.kind !== "same" || clip.tone || clip.known,
  failing: (clip) => clip.tone,
  "known failures": (clip) => clip.known,
  fragile: (clip) => clip.fragile,
  "with errors": (clip) => clip.errors > 0,
  everything: () => true,
};

const errorRate = (clip) => (clip.errors === undefined ? -1 : clip.errors / (clip.tokens || 1));
const ORDERS = {
  worst: () => 0, // they come in that order
  changed: (a, b) => (b.changed ?? 0) - (a.changed ?? 0),
  rate: (a, b) => errorRate(b) - errorRate(a),
  id: (a, b) => naturally.compare(a.id, b.id),
};

const anyDiffers = data.clips.some(SHOWN.differences);

/** With no choice made, the differences; but a search, or a group, looks at every clip. */
function shownBy(view) {
  if (view.show) return view.show;
  return view.q.trim() || view.group || !anyDiffers ? "everything" : "differences";
}

/** Without case, accents or punctuation, so that "cafe" finds "Café" and "dont" finds "don't". */
function folded(text) {
  const plain = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return plain.toLowerCase().replace(/\p{P}/gu, "");
}

function searchText(clip) {
  if (clip.searchText === undefined) {
    const texts = [clip.id, clip.reference, clip.old, clip.new, clip.normalized, ...(clip.reasons ?? [])];
    clip.searchText = folded(texts.join(" "));
  }
  return clip.searchText;
}

function searched(query) {
  const words = folded(query).split(/\s+/).filter(Boolean);
  return data.clips.filter((clip) => words.every((word) => searchText(clip).includes(word)));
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

/** The clips of a view, and how many more match its search but are hidden by its filters. */
function clipsOf(view) {
  const found = searched(view.q);
  const clips = found.filter(filterOf(view)).sort(ORDERS[view.sort || "worst"]);
  return { clips, hidden: view.q.trim() ? found.length - clips.length : 0 };
}
