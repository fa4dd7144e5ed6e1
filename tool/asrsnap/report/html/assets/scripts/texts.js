// A clip's texts: aligned word by word where they differ, and as they were written.

const MOST_UNFOLDED = 150; // columns; a longer clip is read by its quotes
const LONG_TEXT = 400; // characters
const MOST_MATCHES = 3;
const AROUND_A_MATCH = 40; // characters

/** Normalizing hides a change of script or of formatting, so such a clip leads with what was written. */
const leadsAligned = (clip) => clip.columns && !clip.asWritten && !list.group?.asWritten;
const isFolded = (clip) => clip.columns?.length > MOST_UNFOLDED && clip.reasons?.some((reason) => reason.quotes.length);

function textsView(clip) {
  if (!leadsAligned(clip)) return writtenTexts(clip);
  return isFolded(clip) ? foldedView("The changes, word by word", () => alignedTexts(clip)) : alignedTexts(clip);
}

function otherTextsView(clip) {
  if (leadsAligned(clip)) return foldedView("As written", () => writtenTexts(clip));
  return clip.columns && foldedView("Word by word", () => alignedTexts(clip));
}

/** Where a search found its words, if the rest of the card may not have them in sight. */
function matchesView(clip) {
  const texts = [clip.new, clip.old, clip.reference].map(textOf);
  if (texts.every((text) => text.length < LONG_TEXT)) return null;
  const text = texts.find((one) => matchesIn(one, list.found).length) ?? "";
  const matches = matchesIn(text, list.found);
  const lines = matches.slice(0, MOST_MATCHES).map(([start, end]) => {
    const before = text.slice(Math.max(0, start - AROUND_A_MATCH), start).replace(/^\S+ /, "");
    const after = text.slice(end, end + AROUND_A_MATCH).replace(/ \S+$/, "");
    return make("p.quote", `… ${before}`, make("mark", text.slice(start, end)), `${after} …`);
  });
  const more = matches.length - lines.length;
  return matches.length && make("div.reasons", ...lines, more && make("p.muted", `and ${plural(more, "more place")}`));
}

function alignedTexts(clip) {
  const labels = data.models[clip.model];
  const names = make(
    "div.names",
    clip.reference && make("span.reference", "reference"),
    make("span.old", labels.old),
    make("span.new", labels.new),
  );
  const columns = make("div.columns", ...clip.columns.map((column) => alignedColumn(clip, column)));
  columns.dir = "auto";
  for (const row of [...names.children].keys()) {
    const nodes = [...columns.children].map((column) => column.children[row].firstChild);
    markMatches(nodes.filter(Boolean), " ", list.found);
  }
  const texts = make("div.texts", names, columns);
  texts.setAttribute("aria-hidden", "true"); // read aloud, columns are gibberish; the texts as written follow
  return make("div", texts, clip.cut && make("p.muted", `${clip.cut} here: see the texts as written.`));
}

function alignedColumn(clip, [oldToken, newToken, referenceToken]) {
  const differs = oldToken !== newToken;
  const isTight = [oldToken, newToken, referenceToken].every((token) => !token || isUnspaced(token));
  const added = newToken === referenceToken ? "ins.right" : "ins";
  return make(
    isTight ? "span.column.tight" : "span.column",
    clip.reference && make("span.reference", referenceToken),
    make(differs && oldToken ? "del" : "span", oldToken),
    make(differs && newToken ? added : "span", newToken),
  );
}

function writtenTexts(clip) {
  const labels = data.models[clip.model];
  const rows = [
    ["reference", clip.reference],
    [labels.old, clip.old, "del"],
    [labels.new, clip.new, "ins"],
  ];
  if (clip.old === clip.new) rows.splice(1, 1);
  const written = make("dl.written");
  for (const [label, text, tag] of rows) {
    if (text !== undefined) written.append(make("dt", label), writtenText([text].flat(), tag));
  }
  return written;
}

/** Every second piece differs from the other side, and goes into a `tag`. */
function writtenText(pieces, tag) {
  if (!textOf(pieces)) return make("dd.muted", "(nothing)");
  const text = make("dd");
  const said = [];
  for (const [at, piece] of pieces.entries()) {
    const shown = (node) => (at % 2 && node.length ? make(tag, node) : node);
    for (const [step, part] of piece.split(VOICE).entries()) {
      const isSpeaker = step % 2;
      said.push(new Text(isSpeaker ? " " : part));
      text.append(isSpeaker ? make("b.speaker", shown(new Text(part)), said.at(-1)) : shown(said.at(-1)));
    }
  }
  markMatches(said, "", list.found);
  return text;
}
