// Finding whole words in what was said, and marking them. A phrase is a list of words that must follow each other.

const data = JSON.parse(byId("data").textContent); // report/html/clips.py describes it
const keyOf = (clip) => `${clip.model}/${clip.id}`;

const VOICE = /<v(?:\.\S+)? ([^<>]*)>/; // says who speaks, and was not said
const WORD = new RegExp(String.raw`${data.unspaced}\p{M}*|[\S--${data.unspaced}]+`, "gv");
const UNSPACED = new RegExp(`^${data.unspaced}`, "v");
const SHORTEST_BEGINNING = 4; // letters; a shorter word is never looked for inside another

/** Without case, accents or punctuation, so that "cafe" finds "Café" and "dont" finds "don't". 2.5 is not 25. */
function folded(word) {
  const plain = word.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  return plain.replace(/(?<=\d),(?=\d{3})|(?<!\d)\p{P}|\p{P}(?!\d)/gu, "");
}

const isUnspaced = (word) => UNSPACED.test(word);
const spellingsOf = (word) => (Object.hasOwn(data.spellings, word) ? data.spellings[word] : []);
const knownForms = new Map();

/** All that finds a written word: itself, its parts, and what the normalizer makes of it. */
function formsOf(word) {
  if (!knownForms.has(word)) knownForms.set(word, [word, ...word.split(/\p{Pd}/u), ...spellingsOf(word)].map(folded));
  return knownForms.get(word);
}

function phrasesOf(query) {
  const typed = (word) => folded(isUnspaced(word) ? (spellingsOf(word)[0] ?? word) : word);
  const phrases = query.split(/\s+/).map((part) => (part.match(WORD) ?? []).map(typed).filter(Boolean));
  return phrases.filter((phrase) => phrase.length);
}

const isWhole = (form, typed) => form === typed;
const isBegun = (form, typed) => (typed.length < SHORTEST_BEGINNING ? form === typed : form.startsWith(typed));

/** The places in a list of words at which a phrase starts. */
function startsOf(phrase, words, fits) {
  const hasAt = (typed, at) => at < words.length && formsOf(words[at]).some((form) => fits(form, typed));
  return [...words.keys()].filter((start) => phrase.every((typed, step) => hasAt(typed, start + step)));
}

/** A text is a string, or the pieces of one. */
const textOf = (text) => [text ?? ""].flat().join("");

/** Some words, and each of their forms once, by which most clips are quickly ruled out. */
function searchable(text) {
  const words = text.match(WORD) ?? [];
  return { words, forms: [...new Set([...new Set(words)].flatMap(formsOf))] };
}

const spoken = (text) => textOf(text).replace(new RegExp(VOICE, "g"), " ");
const saidIn = (clip) => (clip.said ??= searchable([clip.reference, clip.old, clip.new].map(spoken).join(" . ")));
const idOf = (clip) => (clip.idWords ??= searchable(clip.id.replace(/[/_]/g, " ")));

function has({ words, forms }, phrase, fits) {
  if (!forms.some((form) => fits(form, phrase[0]))) return false;
  return phrase.length === 1 || startsOf(phrase, words, fits).length > 0;
}

/** Its id, alone and after its model, as the terminal prints it. */
function namesOf(clip) {
  return [clip.id, keyOf(clip), `${data.models[clip.model].name}/${clip.id}`].map((name) => name.toLowerCase());
}

/** The clips in which the words were said, or that the query names. If there are none, it is read more loosely. */
function search(query) {
  if (!query.trim()) return { clips: data.clips, phrases: [] };
  const phrases = phrasesOf(query);
  const name = query.trim().replace(/\s*\/\s*/g, "/").replace(/:$/, "").toLowerCase();
  const hasAll = (texts, fits) => phrases.length && phrases.every((one) => texts.some((text) => has(text, one, fits)));

  const exact = data.clips.filter((clip) => namesOf(clip).includes(name) || hasAll([saidIn(clip)], isWhole));
  if (exact.length) return { clips: exact, phrases, fits: isWhole };

  const isPartOfName = (clip) => /[/_-]/.test(name) && namesOf(clip).some((one) => one.includes(name));
  const clips = data.clips.filter((clip) => isPartOfName(clip) || hasAll([idOf(clip), saidIn(clip)], isBegun));
  const note = "No clip has that as a whole word. These have it in their id, or at the start of a word.";
  return { clips, phrases, fits: isBegun, note };
}

/** The [start, end] of each word in a text that a search found, in order. */
function matchesIn(text, { phrases, fits }) {
  if (!phrases.length) return [];
  const found = [...text.matchAll(WORD)];
  const words = found.map(([word]) => word);
  const places = phrases.flatMap((phrase) =>
    startsOf(phrase, words, fits).flatMap((start) => phrase.map((_, step) => start + step)),
  );
  const inOrder = [...new Set(places)].sort((a, b) => a - b);
  return inOrder.map((at) => [found[at].index, found[at].index + words[at].replace(/(?<=.)\p{P}+$/u, "").length]);
}

/** Marks what a search found in some text nodes, which are one text when joined by `gap`. */
function markMatches(nodes, gap, found) {
  const matches = matchesIn(nodes.map((node) => node.data).join(gap), found);
  let offset = 0;
  for (const node of matches.length ? nodes : []) {
    const length = node.length;
    const within = matches.filter(([start, end]) => length && start < offset + length && end > offset);
    for (const [start, end] of within.reverse()) {
      const range = new Range();
      range.setStart(node, Math.max(0, start - offset));
      range.setEnd(node, Math.min(node.length, end - offset));
      range.surroundContents(make("mark"));
    }
    offset += length + gap.length;
  }
}
