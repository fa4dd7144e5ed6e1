// When each word of a live clip came: a row for each word, along the audio, with a mark for each side.

const TICK_STEPS = [0.5, 1, 2, 5, 10, 30, 60, 300, 900, 3600]; // seconds
const MOST_TICKS = 8;

function delayFigure(clip) {
  const { old = null, new: now = null } = clip.timeline?.delay ?? {};
  if (now === null) return null;
  const delay = `delay ${now.toFixed(2)} s`;
  return old === null || old === now ? delay : withOldValue(clip, delay, `${old.toFixed(2)} s`);
}

function timelineView(clip) {
  if (!clip.timeline) return null;
  const title = "When each word came";
  if (!clip.timeline.open) return foldedView(title, () => drawTimeline(clip));
  return Object.assign(make("details", make("summary", title), drawTimeline(clip)), { open: true });
}

function drawTimeline(clip) {
  const { duration, rows, step, takenBack } = clip.timeline;
  const labels = data.models[clip.model];
  const withdrawals = Object.values(takenBack).flatMap((side) => side.words.map(([, , withdrawn]) => withdrawn));
  const end = Math.max(0.1, duration, ...rows.flatMap(([, old, now]) => [old, now]), ...withdrawals);
  const sides = Object.keys(takenBack).map((side) => make("span", make(`i.mark.${side}`), labels[side]));
  const sampling = step > 1 && make("span", `One word in ${step} is drawn.`);
  return make(
    "div.timeline",
    make("p.sides.muted", "Each word showed for good at", ...sides, sampling),
    audioRow(clip, duration, end),
    ...rows.map((row) => wordRow(row, labels, end)),
    ...Object.entries(takenBack).map(([side, words]) => words.count && takenBackRow(side, words, labels, end)),
  );
}

function timelineRow(selector, name, marks, note) {
  return make(selector, make("bdi.name", name), make("span.track", ...marks), make("span.note.muted", note));
}

/** Puts an element on a track that lasts `end` seconds: at one time, or from one time to another. */
function placed(element, end, from, to) {
  element.style.left = `${(100 * from) / end}%`;
  if (to !== undefined) element.style.width = `${(100 * (to - from)) / end}%`;
  return element;
}

function audioRow(clip, duration, end) {
  const waveform = hasSound(clip) && drawWaveform(data.sounds[clip.id], []);
  const marks = [placed(make("span.audio", waveform), end, 0, duration)];
  const hasBothSides = Object.keys(clip.timeline.takenBack).length > 1;
  const step = TICK_STEPS.find((seconds) => end / seconds <= MOST_TICKS) ?? TICK_STEPS.at(-1);
  for (let seconds = 0; seconds <= end; seconds += step) {
    marks.push(placed(make("span.tick.muted", `${seconds} s`), end, seconds));
  }
  return timelineRow("div.row.ruler.muted", "word", marks, hasBothSides ? "change" : "time");
}

function wordRow([text, old, now], labels, end) {
  const marks = [];
  const isOnBothSides = old !== null && now !== null;
  if (isOnBothSides) {
    marks.push(placed(make(now > old ? "span.move.later" : "span.move"), end, Math.min(old, now), Math.max(old, now)));
  }
  for (const [side, seconds] of Object.entries({ old, new: now })) {
    if (seconds === null) continue;
    const mark = placed(make(`i.mark.${side}`), end, seconds);
    mark.title = `${labels[side]}: ${seconds.toFixed(2)} s`;
    marks.push(mark);
  }
  return timelineRow("div.row", text, marks, isOnBothSides ? signedSeconds(now - old) : `at ${(now ?? old).toFixed(2)} s`);
}

function takenBackRow(side, { count, words }, labels, end) {
  const marks = words.map(([text, shown, withdrawn]) => {
    const mark = placed(make(`span.withdrawn.${side}`), end, shown, withdrawn);
    mark.title = `${labels[side]}: ${text}, ${shown.toFixed(2)} to ${withdrawn.toFixed(2)} s`;
    return mark;
  });
  return timelineRow("div.row.muted", `taken back (${labels[side]})`, marks, plural(count, "word"));
}

function signedSeconds(seconds) {
  if (Math.abs(seconds) < 0.005) return "same";
  return `${seconds > 0 ? "+" : "−"}${Math.abs(seconds).toFixed(2)} s`;
}
