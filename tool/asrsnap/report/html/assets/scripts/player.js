// A clip's waveform, and playing all of it or just the words that changed. One clip plays at a time.

const audio = new Audio();
let playing = null; // { box, sound, spans }: spans are the [start, end] still to be played, or null for all of it

const hasSound = (clip) => Object.hasOwn(data.sounds, clip.id);

function playerView(clip) {
  if (!hasSound(clip)) return null;
  const sound = data.sounds[clip.id];
  const box = make("div.player");
  const waveform = drawWaveform(sound, clip.spans ?? []);
  waveform.addEventListener("click", (event) => {
    const { left, width } = waveform.getBoundingClientRect();
    play({ box, sound, spans: null }, (sound.seconds * (event.clientX - left)) / width);
  });
  box.append(makeButton("button.play", "Play", () => playOrPause(box, sound)));
  if (clip.spans) {
    const playChanges = () => play({ box, sound, spans: [...clip.spans] }, clip.spans[0][0]);
    box.append(makeButton("button.play-changes", "Play the changes", playChanges));
  }
  const louder = sound.gain ? `, turned up ${sound.gain} dB` : "";
  box.append(waveform, make("span.muted", `${sound.seconds.toFixed(1)} s${louder}`));
  return box;
}

function spanButton(clip, span) {
  const minutes = Math.floor(span[0] / 60);
  const seconds = String(Math.floor(span[0] % 60)).padStart(2, "0");
  return makeButton("button.link.play-span", `Play at ${minutes}:${seconds}`, (event) => {
    const box = event.target.closest(".clip").querySelector(".player");
    play({ box, sound: data.sounds[clip.id], spans: [span] }, span[0]);
  });
}

function drawWaveform(sound, spans) {
  const width = sound.peaks.length;
  const scale = width / sound.seconds;
  const outline = sound.peaks.map((peak, at) => `M${at + 0.5} ${-peak - 2}V${peak + 2}`).join("");
  const highlight = ([start, end]) =>
    makeSvg("rect", { x: start * scale, width: (end - start) * scale, y: -100, height: 200 });
  return makeSvg(
    "svg",
    { viewBox: `0 -100 ${width} 200`, preserveAspectRatio: "none", "aria-hidden": "true" },
    ...spans.map(highlight),
    makeSvg("path", { d: outline }),
    makeSvg("path", { d: outline, class: "played" }),
  );
}

function playOrPause(box, sound) {
  const isThisClip = playing?.box === box;
  if (isThisClip && !audio.paused) return audio.pause();
  const wasPaused = isThisClip && !playing.spans && !audio.ended;
  play({ box, sound, spans: null }, wasPaused ? audio.currentTime : 0);
}

function play(chosen, from) {
  audio.pause();
  drawProgress();
  if (playing?.sound !== chosen.sound) audio.src = `data:audio/mpeg;base64,${chosen.sound.mp3}`;
  playing = chosen;
  audio.currentTime = from;
  audio.play().catch(drawProgress); // choosing another clip at once rejects this play
}

function skipToNextSpan() {
  if (!playing.spans?.length || (audio.currentTime < playing.spans[0][1] && !audio.ended)) return;
  playing.spans.shift();
  if (playing.spans.length) audio.currentTime = playing.spans[0][0];
  else audio.pause();
}

function drawProgress() {
  if (!playing) return;
  const percentLeft = 100 - (100 * audio.currentTime) / playing.sound.seconds;
  playing.box.querySelector(".play").textContent = audio.paused ? "Play" : "Pause";
  playing.box.querySelector(".played").style.clipPath = `inset(0 ${percentLeft}% 0 0)`;
}

// The element's own timeupdate comes only four times a second, which is as long as a word.
let ticker = null;
audio.addEventListener("play", () => {
  clearInterval(ticker);
  ticker = setInterval(() => {
    skipToNextSpan();
    drawProgress();
    if (audio.paused) clearInterval(ticker);
  }, 25);
});
