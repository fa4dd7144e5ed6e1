// A clip's texts: aligned word by word where they differ, and as they were written.

const UNSPACED = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}ー]/u;

function textsView(clip) {
  return clip.columns ? alignedTexts(clip) : writtenTexts(clip);
}

function asWrittenView(clip) {
  return clip.columns && make("details", make("summary", "As written"), writtenTexts(clip));
}

function alignedTexts(clip) {
  const labels = data.labels[clip.model];
  const names = make(
    "div.names",
    clip.reference && make("span.reference", "reference"),
    make("span.old", labels.old),
    make("span.new", labels.new),
  );
  const columns = make("div.columns", ...clip.columns.map((column) => alignedColumn(clip, column)));
  columns.dir = "auto";
  const texts = make("div.texts", names, columns);
  texts.setAttribute("aria-hidden", "true"); // read aloud, columns are gibberish; the texts as written follow
  return texts;
}

function alignedColumn(clip, [oldToken, newToken, referenceToken]) {
  const differs = oldToken !== newToken;
  const isTight = [oldToken, newToken, referenceToken].every((token) => !token || UNSPACED.test(token));
  const added = newToken === referenceToken ? "ins.right" : "ins";
  return make(
    isTight ? "span.column.tight" : "span.column",
    clip.reference && make("span.reference", referenceToken),
    make(differs && oldToken ? "del" : "span", oldToken),
    make(differs && newToken ? added : "span", newToken),
  );
}

function writtenTexts(clip) {
  const labels = data.labels[clip.model];
  const rows = [
    ["reference", clip.reference],
    [labels.old, clip.old],
    [labels.new, clip.new],
  ];
  if (clip.old === clip.new) rows.splice(1, 1);
  const list = make("dl.written");
  for (const [label, text] of rows) {
    if (text !== undefined) list.append(make("dt", label), make("dd", text || "(nothing)"));
  }
  return list;
}
