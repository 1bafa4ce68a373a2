// Drawing each kind of lane of the timeline.

const [INK, FAINT, RULE, WRONG, FOUND] = ["ink", "faint", "rule", "wrong", "found-ink"].map((name) =>
  getComputedStyle(document.body).getPropertyValue(`--${name}`),
);
const FONT = getComputedStyle(document.body).fontFamily;
const READABLE = 110; // pixels to a second, from which words are written into the lanes
const colour = (speaker) => (speaker === null ? FAINT : data.colours[speaker % data.colours.length]);
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const { prosody } = data;
const [pitch, intensity] = prosody ? [bytes(prosody.pitch), bytes(prosody.intensity)] : [];
let moved = []; // the words that the user has given to another speaker

/** A cleared canvas at the screen's resolution, and ways to draw on it by time. */
function sheet(element, start, length) {
  const [width, height, sharp] = [element.clientWidth, element.clientHeight, Math.max(devicePixelRatio, 2)];
  Object.assign(element, { width: width * sharp, height: height * sharp });
  const pen = element.getContext("2d");
  pen.scale(sharp, sharp);
  pen.textBaseline = "middle";
  pen.font = `11px ${FONT}`;
  const scale = width / length;
  const x = (time) => (time - start) * scale;
  const bar = (from, to, top, tall, least = 0.6) => pen.fillRect(x(from), top, Math.max((to - from) * scale, least), tall);
  function bars(list, fill, top, tall) {
    pen.fillStyle = fill;
    for (let i = bisect(list.length, (n) => list[n][1] > start); list[i]?.[0] < start + length; i++)
      bar(...list[i], top, tall, 0.25);
  }
  return { pen, width, height, start, end: start + length, scale, x, bar, bars };
}

function drawSpeaker({ pen, start, end, scale, x, bar, bars }, top, height, speaker) {
  const written = scale >= READABLE && total > 0;
  const [y, tall] = [top + 2, height - 4];
  const fill = colour(speaker) + (written ? "40" : "");
  bars(data.activity[speaker] ?? [], fill, y, tall);
  if (written) bars(data.activity[speaker] ?? [], colour(speaker), y + tall - 2, 2);
  for (const word of moved) {
    if (words.speaker[word] !== speaker && owners[word] !== speaker) continue;
    pen.clearRect(x(words.start[word]), y, (words.end[word] - words.start[word]) * scale, tall);
    pen.fillStyle = fill;
    if (owners[word] === speaker) bar(words.start[word], words.end[word], y, tall);
  }
  if (!written) return;
  for (const word of wordsBetween(start, end).filter((one) => owners[one] === speaker)) {
    const [left, room] = [x(words.start[word]), (words.end[word] - words.start[word]) * scale];
    pen.fillStyle = "#fff";
    pen.fillRect(left - 0.5, y, 1, tall);
    pen.fillStyle = INK;
    if (pen.measureText(words.text[word]).width * 0.7 < room - 3) pen.fillText(words.text[word], left + 2, y + tall / 2, room - 3);
  }
}

/** Call `draw(x, width, level, time)` with the mean of the frames in each column. Zero marks a missing frame. */
function columns({ start, end, scale, x }, frames, draw) {
  const size = Math.max(1, Math.round(1 / scale / prosody.step));
  const last = Math.min(frames.length, end / prosody.step);
  for (let first = Math.floor(start / prosody.step / size) * size; first < last; first += size) {
    let [sum, present] = [0, 0];
    for (let i = first; i < first + size; i++) if (frames[i]) [sum, present] = [sum + frames[i], present + 1];
    const time = first * prosody.step;
    if (present) draw(x(time), size * prosody.step * scale, sum / present / 255, time + (size * prosody.step) / 2);
  }
}

function soleSpeaker(time) {
  const talking = range(0, data.activity.length).filter((speaker) => {
    const own = data.activity[speaker];
    return own[bisect(own.length, (i) => own[i][1] > time)]?.[0] <= time;
  });
  return talking.length === 1 ? talking[0] : null;
}

function drawPitch(paper, top, height) {
  const { pen, width } = paper;
  const y = (level) => top + 3 + (1 - level) * (height - 6);
  const [low, high] = prosody.hertz;
  const size = paper.scale >= READABLE ? 2.4 : 1.6;
  columns(paper, pitch, (left, wide, level, time) => {
    pen.fillStyle = colour(soleSpeaker(time));
    pen.fillRect(left + (wide - size) / 2, y(level) - size / 2, size, size);
  });
  pen.font = `10px ${FONT}`;
  for (const hertz of [50, 100, 200, 400, 800].filter((value) => value > low * 1.1 && value < high / 1.1)) {
    const line = y(Math.log(hertz / low) / Math.log(high / low));
    pen.fillStyle = "#00000012";
    pen.fillRect(0, line, width, 1);
    pen.clearRect(0, line - 6, 38, 12);
    pen.fillStyle = FAINT;
    pen.fillText(`${hertz} Hz`, 2, line + 1);
  }
}

function drawIntensity(paper, top, height) {
  const { pen } = paper;
  const floor = top + height - 1;
  pen.beginPath();
  pen.moveTo(0, floor);
  columns(paper, intensity, (left, wide, level) => pen.lineTo(left + wide / 2, floor - level * (height - 4)));
  pen.lineTo(paper.x(Math.min(paper.end, intensity.length * prosody.step)), floor);
  pen.fillStyle = "#a9b1bc";
  pen.fill();
}

function drawTurnEnds({ pen, start, end, x }, top, height) {
  for (const word of wordsBetween(start, end)) {
    const tall = (data.turnEnd[word] ?? 0) * (height - 4);
    pen.fillStyle = colour(owners[word]);
    pen.fillRect(x(words.end[word]) - 2, top + height - 1 - tall, 2, tall);
  }
}

function drawNextSpeakers({ pen, start, end, x }, top, height) {
  for (const [time, truth, guess] of data.nextSpeaker.filter(([at]) => at >= start && at <= end)) {
    pen.fillStyle = pen.strokeStyle = colour(guess);
    pen.lineWidth = 1.5;
    pen.beginPath();
    pen.arc(x(time), top + height / 2, 3.5, 0, 2 * Math.PI);
    if (truth === guess) pen.fill();
    pen.stroke();
  }
}
