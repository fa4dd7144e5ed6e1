"use strict";
// Transcripts only ever reach the page as text nodes. A page of clips is built at a time, so size costs little.
const PAGE = 40;
const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const audio = new Audio();
const UNSPACED = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}ー]/u;
let matching = [];
let playing = null;

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child || child === ""));
  return node;
}

function alignedTexts(clip) {
  const names = [clip.said && "reference", ...data.labels].filter(Boolean);
  const columns = make("div", "columns");
  columns.dir = "auto";
  for (const [old, now, said] of clip.columns) {
    const differs = old !== now;
    const tight = [old, now, said].every((token) => !token || UNSPACED.test(token));
    columns.append(make("span", tight ? "column tight" : "column",
      clip.said && make("span", "said", said),
      make(differs && old ? "del" : "span", "", old),
      make(differs && now ? "ins" : "span", "", now)));
  }
  const texts = make("div", "texts", make("div", "names", ...names.map((name) => make("span", "", name))), columns);
  texts.ariaHidden = "true"; // read aloud, columns are gibberish; the texts as written follow
  return texts;
}

function rawTexts(clip) {
  const rows = [["reference", clip.said], [data.labels[0], clip.old], [data.labels[1], clip.new]];
  const present = rows.filter(([, text]) => text !== undefined);
  return make("dl", "raw", ...present.flatMap(([name, text]) => [make("dt", "", name), make("dd", "", text || "(nothing)")]));
}

function player(id, sound) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", `0 -100 ${sound.peaks.length} 200`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.ariaHidden = "true";
  for (const name of ["", "played"]) {
    const path = document.createElementNS(svg.namespaceURI, "path");
    path.setAttribute("d", sound.peaks.map((peak, at) => `M${at + 0.5} ${-peak - 2}V${peak + 2}`).join(""));
    path.setAttribute("class", name);
    svg.append(path);
  }
  const button = make("button", "play", "Play");
  button.title = `Play or pause ${id}`;
  const box = make("div", "player", button, svg, make("span", "muted", `${sound.seconds.toFixed(1)} s`));
  const choose = () => {
    if (playing === box) return;
    audio.pause();
    showPlayback();
    playing = box;
    audio.src = `data:audio/mpeg;base64,${sound.mp3}`;
  };
  const play = () => audio.play().catch(showPlayback); // choosing another clip at once rejects this play
  button.onclick = () => { choose(); audio.paused ? play() : audio.pause(); };
  svg.onclick = (event) => {
    const { left, width } = svg.getBoundingClientRect();
    choose();
    audio.currentTime = sound.seconds * (event.clientX - left) / width;
    play();
  };
  return box;
}

function showPlayback() {
  if (!playing) return;
  playing.querySelector("button").textContent = audio.paused ? "Play" : "Pause";
  playing.querySelector(".played").style.clipPath = `inset(0 ${100 - (100 * audio.currentTime / audio.duration || 0)}% 0 0)`;
}

function card(clip) {
  const added = clip.added ? ` (${clip.added > 0 ? "+" : ""}${clip.added})` : "";
  const node = make("article", "clip",
    make("div", "top",
      make("h3", "", clip.id), make("span", "muted", clip.model), make("span", "chip", clip.kind),
      clip.fragile && make("span", "muted", "fragile: a token won by a near tie"),
      clip.errors && make("span", "score muted", `errors ${clip.errors[0]}/${clip.errors[1]}${added}`)),
    ...(clip.why ?? []).map((why) => make("p", "why", why)),
    clip.excuse && make("p", "why", `Excused: ${clip.excuse}`),
    clip.columns ? alignedTexts(clip) : rawTexts(clip),
    Object.hasOwn(data.sounds, clip.id) && player(clip.id, data.sounds[clip.id]),
    clip.columns && make("details", "", make("summary", "", "As written"), rawTexts(clip)),
    clip.accept && make("p", "accept muted", "Accept with ", make("code", "", clip.accept)));
  node.dataset.kind = clip.kind;
  node.tabIndex = -1;
  return node;
}

const GROUPS = {
  "any difference": (clip) => clip.kind !== "same" || clip.failed,
  failing: (clip) => clip.failed,
  fragile: (clip) => clip.fragile,
  everything: () => true,
};
const rate = (clip) => (clip.errors ? clip.errors[0] / (clip.errors[1] || 1) : -1);
const byName = new Intl.Collator(undefined, { numeric: true });
const ORDERS = {
  worst: (a, b) => !!b.failed - !!a.failed, // within a model they come sorted
  changed: (a, b) => (b.changed ?? 0) - (a.changed ?? 0),
  rate: (a, b) => rate(b) - rate(a),
  id: (a, b) => byName.compare(a.id, b.id),
};

function refresh() {
  const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [kind, model, slice] = [$("kind").value, $("model").value, data.slices.indexOf($("slice").value)];
  const haystack = (clip) => (clip.haystack ??= [clip.id, clip.said, clip.old, clip.new, clip.why].join(" ").toLowerCase());
  matching = data.clips.filter((clip) =>
    (GROUPS[kind]?.(clip) || clip.kind === kind) && (!model || clip.model === model) &&
    (slice < 0 || clip.slices?.includes(slice)) && words.every((word) => haystack(clip).includes(word)));
  matching.sort(ORDERS[$("sort").value]);
  audio.pause();
  $("list").replaceChildren();
  showMore();
}

function showMore() {
  const from = $("list").children.length;
  $("list").append(...matching.slice(from, from + PAGE).map(card));
  const shown = $("list").children.length;
  $("count").textContent = matching.length ? `Showing ${shown} of ${matching.length.toLocaleString("en")}.` : "No clip matches.";
  $("more").hidden = shown >= matching.length;
}

function move(step) {
  const current = document.activeElement.closest(".clip");
  if (step > 0 && current && !current.nextSibling) showMore();
  const next = current ? (step > 0 ? current.nextSibling : current.previousSibling) : $("list").firstChild;
  next?.focus();
}

const distinct = (key) => [...new Set(data.clips.map((clip) => clip[key]))];
const options = (names) => names.map((name) => new Option(name));
$("kind").append(...options([...Object.keys(GROUPS), ...distinct("kind")]));
$("model").append(new Option("all", ""), ...options(distinct("model")));
$("slice").append(new Option("all", ""));
for (const name of data.slices) $("slice").add(new Option(name, name));
if (!data.clips.some(GROUPS["any difference"])) $("kind").value = "everything";

for (const id of ["search", "kind", "model", "slice", "sort"]) $(id).oninput = refresh;
for (const event of ["play", "pause", "timeupdate"]) audio.addEventListener(event, showPlayback);
$("more").onclick = showMore;
$("theme").onclick = () => {
  const root = document.documentElement.style;
  const dark = root.colorScheme ? root.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.colorScheme = dark ? "light" : "dark";
};
for (const button of document.querySelectorAll("button[data-model]")) {
  button.onclick = () => {
    const { model, kind, slice } = button.dataset;
    $("search").value = "";
    $("model").value = model;
    $("kind").value = kind ?? "everything";
    $("slice").value = data.slices.includes(slice) ? slice : "";
    refresh();
    $("clips").focus({ preventScroll: true });
    $("clips").scrollIntoView();
  };
}
const KEYS = {
  "/": () => $("search").focus(),
  j: () => move(1),
  k: () => move(-1),
  p: () => document.activeElement.closest(".clip")?.querySelector(".play")?.click(),
};
document.onkeydown = (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
};
refresh();
