// A clip's card: a heading, and then each view that has something to show.

// A view takes a clip and returns an element, or nothing. To add one, write it in a file of its own, include
// that in templates/report.html, name it here, and give it its data in report/page_clips.py.
const CLIP_VIEWS = [reasonsView, textsView, playerView, timelineView, asWrittenView, acceptView];

function card(clip) {
  const element = make("article.clip", cardHeading(clip), ...CLIP_VIEWS.map((view) => view(clip)));
  if (clip.tone) element.classList.add(clip.tone);
  element.dataset.key = keyOf(clip);
  element.tabIndex = -1;
  return element;
}

function cardHeading(clip) {
  const link = make("a", clip.id);
  link.href = hashOf({ clip: keyOf(clip) });
  link.title = "A link to this clip";
  const chip = make("span.chip", clip.status ?? clip.kind);
  chip.dataset.kind = clip.kind;
  const severalModels = Object.keys(data.labels).length > 1;
  return make("header", make("h3", link), severalModels && make("span.muted", clip.model), chip, errorCount(clip));
}

function errorCount(clip) {
  if (clip.errors === undefined) return null;
  const before = clip.added ? `, was ${(clip.errors - clip.added).toLocaleString("en")}` : "";
  return make("span.count.muted", `${plural(clip.errors, "error")} in ${plural(clip.tokens, "token")}${before}`);
}

function reasonsView(clip) {
  return clip.reasons && make("ul.reasons", ...clip.reasons.map((reason) => make("li", reason)));
}

function acceptView(clip) {
  const title = clip.whyEverything ? `Accept everything, since ${clip.whyEverything}` : "Accept this clip";
  return clip.accept && make("details", make("summary", title), commandBox(clip.accept));
}
