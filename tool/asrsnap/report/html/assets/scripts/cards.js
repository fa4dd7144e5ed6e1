// A clip's card: a heading, and then each view that has something to show.

// A view takes a clip and returns an element, or nothing. To add one, write it in a file of its own, include
// that in templates/report.html, name it here, and give it its data in report/html/clips.py.
const CLIP_VIEWS = [
  groupView,
  reasonsView,
  matchesView,
  textsView,
  playerView,
  timelineView,
  otherTextsView,
  figuresView,
  acceptView,
];

const MOST_QUOTES = 5; // for one reason; the others are folded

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
  chip.dataset.kind = data.models[clip.model].isContest ? "tolerated" : clip.kind;
  const model = Object.keys(data.models).length > 1 && make("span.muted", clip.model);
  const counts = [errorCount(clip), delayFigure(clip)].filter(Boolean).join(" · ");
  return make("header", make("h3", link), model, chip, make("span.count.muted", counts));
}

function errorCount(clip) {
  if (clip.errors === undefined) return null;
  const count = `${plural(clip.errors, "error")} in ${plural(clip.tokens, "token")}`;
  return clip.added ? withOldValue(clip, count, (clip.errors - clip.added).toLocaleString("en")) : count;
}

function withOldValue(clip, now, before) {
  const { old, new: latest, isContest } = data.models[clip.model];
  return isContest ? `${latest}: ${now}; ${old}: ${before}` : `${now}, was ${before}`;
}

/** Where this clip has the mistake or the change that the reader came by. */
function groupView(clip) {
  const quotes = list.group?.quotes[data.clips.indexOf(clip)];
  return quotes && reason(clip, { title: list.group.quoting, quotes });
}

function reasonsView(clip) {
  const remarks = (clip.remarks ?? []).map((remark) => make("p.muted", remark));
  return make("div.reasons", ...(clip.reasons ?? []).map((one) => reason(clip, one)), ...remarks);
}

function reason(clip, { title, quotes }) {
  const lines = (some) => make("div", ...some.map((quote) => quoteLine(clip, quote)));
  const rest = quotes.slice(MOST_QUOTES);
  const shown = lines(quotes.slice(0, MOST_QUOTES));
  if (rest.length) shown.append(foldedView(plural(rest.length, "more place"), () => lines(rest)));
  return make("div.reason", make("b", title), shown);
}

function quoteLine(clip, [before, old, now, after, span]) {
  const words = make("bdi", `${before} `, ...changedWords(old, now), ` ${after}`);
  return make("p.quote", words, span && hasSound(clip) && spanButton(clip, span));
}

/** Words that only went to another speaker are given once, after the two labels. */
function changedWords(old, now) {
  const [, from, words] = old.split(VOICE);
  const [, to] = now.split(VOICE);
  if (from === undefined || to === undefined) return [old && make("del", old), " ", now && make("ins", now)];
  return [make("del", `speaker ${from}`), " ", make("ins", `speaker ${to}`), " ", make("q", words)];
}

function figuresView(clip) {
  const figures = () => make("ul", ...clip.figures.map((line) => make("li", line)));
  return clip.figures && foldedView("The rules and their figures", figures);
}

function acceptView(clip) {
  if (!clip.accept) return null;
  const [command, whyEverything] = clip.accept;
  const title = whyEverything ? `Accept everything, since ${whyEverything}` : "Accept this clip";
  return make("details", make("summary", title), commandBox(command));
}
