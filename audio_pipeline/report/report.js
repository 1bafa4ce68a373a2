// The behaviour of both kinds of page. Users' text reaches the document only through textContent, values and
// attributes, never as markup. Times are seconds; a speaker is an index into `names`, a word an index into `words`.

const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const range = (from, to) => Array.from({ length: to - from }, (_, i) => from + i);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function clock(time, digits = 0) {
  const whole = Math.floor(time * 10 ** digits + 1e-6) / 10 ** digits;
  const seconds = (whole % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  const minutes = Math.floor(whole / 60);
  if (minutes < 60) return `${minutes}:${seconds}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${seconds}`;
}

/** The first of 0..length for which `reached` holds, where it goes on holding. */
function bisect(length, reached) {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = (low + high) >> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A function that moves the class `name` to the elements that it is given. */
function marker(name) {
  let marked = [];
  return (elements) => {
    for (const element of marked) element.classList.remove(name);
    marked = elements;
    for (const element of marked) element.classList.add(name);
  };
}

/** Search ignores case, accents and punctuation. */
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f\p{P}]/gu, "").toLowerCase();

// ---------------------------------------------------------------------------------------------------- The corpus

function recordingsTable({ columns, rows }) {
  const FIRST_ROWS = 200;
  const collator = new Intl.Collator("en", { numeric: true });
  const formats = {
    text: String,
    clock,
    count: (value) => value.toLocaleString("en"),
    number: (value) => value.toFixed(2),
    percent: (value) => `${(100 * value).toFixed(1)}%`,
  };
  let limit = FIRST_ROWS;

  function line({ link, cells }) {
    const [id, ...rest] = cells;
    const heading = make("th", { scope: "row" }, link ? make("a", { href: link }, id) : id);
    const others = rest.map((value, i) => {
      const { kind } = columns[i + 1];
      return make("td", { className: kind === "text" ? "text" : "" }, value === null ? "" : formats[kind](value));
    });
    return make("tr", {}, heading, ...others);
  }

  function render(most = limit) {
    const wanted = $("filter").value.trim().toLowerCase();
    const holds = (cell) => typeof cell === "string" && cell.toLowerCase().includes(wanted);
    const found = rows.filter((row) => row.cells.some(holds));
    const body = make("tbody");
    for (const row of found.slice(0, most)) body.append(line(row));
    $("rows").tBodies[0].replaceWith(body);
    $("shown").textContent = `${Math.min(most, found.length).toLocaleString("en")} of ${count(rows.length, "recording")}`;
    $("more").hidden = found.length <= most;
  }

  const headings = all("#rows thead th");
  headings.forEach((heading, column) => {
    heading.querySelector("button").onclick = () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      const compare = columns[column].kind === "text" ? collator.compare : (a, b) => a - b;
      rows.sort(({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
        a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b),
      );
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      render();
    };
  });
  $("filter").oninput = () => render();
  $("more").onclick = () => render((limit = Infinity));
  addEventListener("beforeprint", () => render(Infinity));
  addEventListener("afterprint", () => render());
  render();
}

// ------------------------------------------------------------------------------------- One recording: its state

const { words } = data;
const total = words?.text.length ?? 0;
const timed = data.timing !== "none";
const events = new EventTarget();
const on = (name, listener) => events.addEventListener(name, (event) => listener(event.detail));
const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

let names = data.speakers?.slice(); // as renamed, and with those that the user has added
let owners = words?.speaker.slice(); // each word's speaker, as edited
let selection = null; // { anchor, focus, from, to }, with `to` exclusive

const nameOf = (speaker) => names[speaker] || "Unnamed";
const hue = (speaker) => `hue${speaker % data.colours.length}`;
const swatch = (speaker) => make("i", { className: `swatch ${hue(speaker)}` });
const isEdited = (word) => owners[word] !== words.speaker[word];
const unspaced = new RegExp(`[${data.unspaced}] | [${data.unspaced}]`, "u");
const spaceBefore = (word) => (unspaced.test(`${words.text[word - 1]} ${words.text[word]}`) ? "" : " ");
const quote = (from, to) => range(from, to).map((i) => (i > from ? spaceBefore(i) : "") + words.text[i]).join("");

// Words are kept utterance after utterance, so overlapping talk needs an order by time as well.
const byStart = timed ? range(0, total).sort((a, b) => words.start[a] - words.start[b]) : [];
let latest = 0;
const reach = byStart.map((word) => (latest = Math.max(latest, words.end[word])));

function wordsBetween(start, end) {
  const first = bisect(total, (i) => reach[i] > start);
  const last = bisect(total, (i) => words.start[byStart[i]] > end);
  return byStart.slice(first, last).filter((word) => words.end[word] > start);
}

function turnOf(word) {
  let [from, to] = [word, word + 1];
  while (from > 0 && owners[from - 1] === owners[word]) from--;
  while (to < total && owners[to] === owners[word]) to++;
  return [from, to];
}

function select(anchor, focus = anchor) {
  selection = { anchor, focus, from: Math.min(anchor, focus), to: Math.max(anchor, focus) + 1 };
  emit("select");
}

function selectTurn(word) {
  const [from, to] = turnOf(word);
  select(to - 1, from);
}

/** Select words, and bring them into view in the transcript and on the timeline. */
function goTo(from, to = from + 1) {
  select(to - 1, from);
  if (timed) player.seek(words.start[from]);
  emit("reveal", from);
}

// -------------------------------------------------------------------------------------------------------- Player

const player = {
  audio: $("timeline") && $("audio"), // without a timeline, the browser's own controls are shown
  time: 0,
  seek(time) {
    this.time = clamp(time, 0, data.duration);
    if (this.audio) this.audio.currentTime = this.time;
    emit("time", { jumped: true });
  },
  play() {
    if (this.time >= this.audio?.duration) return this.audio.pause(); // the annotations outlast the audio
    this.audio?.play().catch(() => {}); // cut short by a pause, or a failure that the error event reports
  },
  toggle() {
    if (this.audio?.ended) this.seek(0);
    if (this.audio?.paused) this.play();
    else this.audio?.pause();
  },
};

function transport() {
  on("time", () => ($("now").textContent = clock(player.time, 1)));
  const { audio } = player;
  if (!audio) return;
  let frame;
  function tick() {
    cancelAnimationFrame(frame);
    if (audio.paused) return;
    player.time = audio.currentTime;
    emit("time", { jumped: false });
    frame = requestAnimationFrame(tick);
  }
  audio.onplay = audio.onpause = () => {
    $("play").classList.toggle("playing", !audio.paused);
    $("play").setAttribute("aria-label", audio.paused ? "Play" : "Pause");
    tick();
  };
  audio.onerror = () => {
    $("no-audio").hidden = false;
    $("play").disabled = $("speed").disabled = true;
    player.audio = null;
  };
  if (audio.error) audio.onerror();
  $("play").onclick = () => player.toggle();
  $("speed").onchange = () => (audio.playbackRate = Number($("speed").value));
}

// --------------------------------------------------------------------------------------------------------- Edits

const edits = {
  key: `audio-pipeline:${data.key}`,
  past: [],
  future: [],
  downloaded: null, // the edits that the last download held
  kept: true, // whether the browser has stored them

  snapshot: () => JSON.stringify({ names, moved: range(0, total).filter(isEdited).map((i) => [i, owners[i]]) }),
  show(snapshot) {
    const [before, state] = [owners, JSON.parse(snapshot)];
    names = state.names;
    owners = words.speaker.slice();
    for (const [word, speaker] of state.moved) owners[word] = speaker;
    emit("edit", range(0, total).filter((word) => owners[word] !== before[word]));
  },
  save(snapshot) {
    try {
      localStorage.setItem(this.key, JSON.stringify({ format: 1, snapshot, downloaded: this.downloaded }));
      this.kept = true;
    } catch {
      this.kept = false; // storage is full or turned off
    }
    this.show(snapshot);
  },
  load() {
    let stored;
    try {
      stored = JSON.parse(localStorage.getItem(this.key));
    } catch {
      this.kept = false;
    }
    this.downloaded = stored?.downloaded ?? null;
    this.show(stored?.snapshot ?? this.snapshot());
  },
  /** Keep whatever `change` does to `names` and `owners`, as one step to undo. */
  make(change) {
    const [before, shown] = [this.snapshot(), owners.slice()];
    change();
    const after = this.snapshot();
    owners = shown;
    if (after !== before) {
      this.past.push(before);
      this.future = [];
    }
    this.save(after);
  },
  travel(from, to) {
    if (!from.length) return;
    to.push(this.snapshot());
    this.save(from.pop());
  },
  undo: () => edits.travel(edits.past, edits.future),
  redo: () => edits.travel(edits.future, edits.past),
  give(speaker) {
    if (selection && speaker < names.length) this.make(() => owners.fill(speaker, selection.from, selection.to));
  },
};

/** The edited transcript as SegLST: an entry to a word or, where there are no words, to a stretch of speech. */
function segLst() {
  const entry = (speaker, start, end, text) => ({
    session_id: data.id,
    speaker: names[speaker],
    start_time: start,
    end_time: end,
    words: text,
    language: data.language ?? undefined,
  });
  const spoken = words.text.map((text, i) => {
    const first = names[words.first[i]];
    return {
      ...entry(owners[i], words.start?.[i], words.end?.[i], text),
      utterance: words.utterance[i],
      first_pass: first === names[owners[i]] ? undefined : first,
      timing: data.timing === "utterance" ? "utterance" : undefined,
    };
  });
  const stretches = () => data.activity.flatMap((spans, speaker) => spans.map((span) => entry(speaker, ...span, "")));
  return `[\n${(total ? spoken : stretches()).map((item) => JSON.stringify(item)).join(",\n")}\n]\n`;
}

function editor() {
  const untouched = edits.snapshot();
  const unsaved = () => ![untouched, edits.downloaded].includes(edits.snapshot());

  function addRow(speaker) {
    const input = make("input", { type: "text", spellcheck: false, placeholder: "Unnamed", dir: "auto" });
    input.setAttribute("aria-label", `Name of speaker ${speaker + 1}`);
    input.onchange = () =>
      edits.make(() => (names[speaker] = input.value.trim() || (data.speakers[speaker] ?? names[speaker])));
    const row = make("li", {}, swatch(speaker), input);
    if (total) {
      const give = make("button", { className: "give", disabled: !selection, onclick: () => edits.give(speaker) }, "Give");
      if (speaker < 9) give.append(make("kbd", {}, speaker + 1));
      row.append(give);
    }
    $("speakers").append(row);
  }

  on("edit", () => {
    const rows = $("speakers").children;
    while (rows.length > names.length) rows[names.length].remove();
    while (rows.length < names.length) addRow(rows.length);
    names.forEach((name, speaker) => {
      rows[speaker].querySelector("input").value = name;
      rows[speaker].querySelector("button")?.setAttribute("aria-label", `Give the selection to ${nameOf(speaker)}`);
    });
    for (const label of all("[data-name]")) {
      const name = [...nameOf(label.dataset.name)];
      const most = Number(label.dataset.most ?? Infinity); // a figure has only so much room
      const text = name.length > most ? `${name.slice(0, most - 1).join("")}…` : name.join("");
      if (label.textContent !== text) label.textContent = text;
    }
    const moved = range(0, total).filter(isEdited).length;
    const renamed = names.filter((name, speaker) => name !== data.speakers[speaker]).length;
    const changes = [moved && `${count(moved, "word")} moved`, renamed && `${count(renamed, "new name")}`].filter(Boolean);
    const where = !unsaved() ? "Downloaded." : edits.kept ? "Kept in this browser." : "Lost on closing: download now.";
    $("changes").textContent = changes.length ? `${changes.join(", ")}. ${where}` : "No edits.";
    $("undo").disabled = !edits.past.length;
    $("discard").disabled = !changes.length;
    for (const note of all(".stale")) note.hidden = !moved && new Set(names).size === names.length;
  });
  on("select", () => all(".give").forEach((button) => (button.disabled = false)));

  $("add")?.addEventListener("click", () => {
    const free = range(names.length + 1, 2 * names.length + 2).map((n) => `Speaker ${n}`);
    edits.make(() => names.push(free.find((name) => !names.includes(name))));
    $("speakers").lastChild.querySelector("input").select();
  });
  $("undo").onclick = edits.undo;
  $("discard").onclick = () => edits.make(() => ([names, owners] = [data.speakers.slice(), words.speaker.slice()]));
  $("download").onclick = () => {
    const href = URL.createObjectURL(new Blob([segLst()], { type: "application/json" }));
    make("a", { href, download: `${data.id}.edited.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    edits.save((edits.downloaded = edits.snapshot()));
  };
  addEventListener("storage", (event) => event.key === edits.key && edits.load()); // the same page in another tab
  addEventListener("beforeunload", (event) => !edits.kept && unsaved() && event.preventDefault());
}

// ---------------------------------------------------------------------------------------------------- Transcript

const spans = []; // each word's element, for the life of the page

function transcript() {
  const BLOCK = 300; // words. The browser lays out only the blocks in view, which is what makes long pages quick.
  const PARAGRAPH = 70; // words
  const PAUSE = 0.5; // seconds
  const pane = $("transcript");
  const indexOf = (node) => Number((node.closest ? node : node.parentElement).closest(".w")?.id.slice(1) ?? NaN);
  const startsUtterance = (word) => words.utterance[word] !== words.utterance[word - 1];

  const silence = []; // for how long nobody had spoken before each word
  if (data.timing === "word") byStart.forEach((word, i) => (silence[word] = i ? words.start[word] - reach[i - 1] : 0));

  const blocks = [];
  for (let word = 0; word < total; word++) {
    const span = (spans[word] = make("span", { className: "w", id: `w${word}` }, words.text[word]));
    if (silence[word] >= PAUSE) span.dataset.pause = silence[word].toFixed(1);
    const length = word - (blocks.at(-1)?.from ?? -Infinity);
    const changes = words.speaker[word] !== words.speaker[word - 1];
    if (length >= BLOCK * (changes ? 1 : startsUtterance(word) ? 2 : 4)) blocks.push({ from: word, element: make("div") });
    blocks.at(-1).to = word + 1;
  }

  function render({ from, to, element }) {
    const rows = [];
    let [paragraph, opened] = [null, from];
    for (let word = from; word < to; word++) {
      const [span, speaker, first] = [spans[word], owners[word], words.first[word]];
      const takes = word === 0 || speaker !== owners[word - 1];
      if (takes || word === from || (startsUtterance(word) && (word - opened >= PARAGRAPH || silence[word] > 5))) {
        [paragraph, opened] = [make("p", { dir: "auto" }), word];
        const who = make("b", { className: "who" }, takes ? nameOf(speaker) : "");
        if (takes) who.dataset.name = speaker;
        const time = make("time", {}, timed ? clock(words.start[word]) : "");
        rows.push(make("div", { className: `turn ${hue(speaker)}${takes ? "" : " on"}` }, time, who, paragraph));
      } else paragraph.append(spaceBefore(word));
      paragraph.append(span);
      span.classList.toggle("edited", isEdited(word));
      if (first === undefined) continue;
      span.classList.add("corrected", hue(first));
      if (word + 1 < to && words.first[word + 1] === first && owners[word + 1] === speaker) continue;
      const was = make("span", {}, nameOf(first));
      was.dataset.name = first;
      paragraph.append(make("small", { className: `was ${hue(first)}`, title: "The speaker before correction" }, "was ", was));
    }
    element.style.containIntrinsicSize = `auto ${Math.round(rows.length * 30 + (to - from) * 0.9)}px`;
    element.replaceChildren(...rows);
  }
  blocks.forEach(render);
  pane.append(...blocks.map((block) => block.element));
  on("edit", (changed) => {
    const blockOf = (word) => bisect(blocks.length, (i) => blocks[i].to > Math.min(word, total - 1));
    for (const i of new Set(changed.flatMap((word) => [blockOf(word), blockOf(word + 1)]))) render(blocks[i]);
  });

  function reveal(word, tries = 3) {
    const [box, frame] = [spans[word].getBoundingClientRect(), pane.getBoundingClientRect()];
    if (box.top < frame.top + 8 || box.bottom > frame.bottom - 32) pane.scrollTop += box.top - frame.top - frame.height / 3;
    // Blocks that come into view swap their estimated heights for true ones, and so move the word.
    cancelAnimationFrame(reveal.again);
    if (tries) reveal.again = requestAnimationFrame(() => reveal(word, tries - 1));
  }
  on("reveal", reveal);

  const markSelected = marker("selected");
  on("select", () => markSelected(spans.slice(selection.from, selection.to)));

  const markPlaying = marker("playing");
  let [playing, browsed] = ["", -Infinity];
  for (const name of ["wheel", "touchmove", "pointerdown", "keydown"])
    pane.addEventListener(name, () => (browsed = performance.now()), { passive: true });
  on("time", ({ jumped }) => {
    const now = player.time + 0.001; // a seek can land a hair short of the word
    const heard = wordsBetween(now, now);
    if (!heard.length) heard.push(...wordsBetween(now - 0.3, now).slice(-1));
    if (String(heard) === playing) return;
    playing = String(heard);
    if (player.audio) markPlaying(heard.map((word) => spans[word]));
    if (heard.length && !jumped && $("follow").checked && performance.now() - browsed > 4000) reveal(heard[0]);
  });

  function hear(word) {
    if (timed) player.seek(words.start[word]);
    player.play();
  }
  pane.onclick = (event) => {
    const dragged = getSelection();
    const word = indexOf(event.target);
    if (event.shiftKey && selection && word >= 0) {
      dragged.removeAllRanges();
      select(selection.anchor, word);
    } else if (!dragged.isCollapsed) {
      const inside = [...pane.querySelectorAll(".turn")]
        .filter((row) => dragged.containsNode(row, true))
        .flatMap((row) => [...row.querySelectorAll(".w")].filter((span) => dragged.containsNode(span, true)));
      if (inside.length) select(indexOf(inside[0]), indexOf(inside.at(-1)));
    } else if (word >= 0) {
      select(word);
      hear(word);
    } else if (event.target.matches(".who, time")) {
      const first = indexOf(event.target.parentElement.querySelector(".w"));
      if (event.target.matches(".who")) selectTurn(first);
      else hear(first);
    }
  };
  pane.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const at = selection?.focus ?? 0;
    const target = {
      ArrowLeft: () => at - 1,
      ArrowRight: () => (selection ? at + 1 : 0),
      ArrowUp: () => turnOf(Math.max(at - 1, 0))[0],
      ArrowDown: () => turnOf(at)[1],
      Home: () => 0,
      End: () => total - 1,
    }[event.key];
    if (event.key === "Enter") hear(selection?.from ?? 0);
    else if (target) {
      const word = clamp(target(), 0, total - 1);
      select(event.shiftKey && selection ? selection.anchor : word, word);
      if (timed && (player.audio?.paused ?? true)) player.seek(words.start[word]);
      reveal(word);
    } else return;
    event.preventDefault();
  };
  $("pauses")?.addEventListener("change", () => pane.classList.toggle("pauses", $("pauses").checked));
}

function inspector() {
  function describe() {
    if (!selection) return;
    const { from, to } = selection;
    const distinct = (speakers) => [...new Set(speakers)].filter((s) => s !== undefined).map(nameOf).join(", ");
    const chosen = range(from, to);
    const probability = data.turnEnd?.[to - 1] ?? null;
    const facts = {
      Speaker: distinct(owners.slice(from, to)),
      Time: timed && `${clock(words.start[from], 2)} – ${clock(words.end[to - 1], 2)}`,
      "First pass": distinct(chosen.map((word) => words.first[word])),
      "Before edits": distinct(chosen.filter(isEdited).map((word) => words.speaker[word])),
      "Turn ends": probability !== null && `${Math.round(100 * probability)}% likely`,
    };
    const text = to - from > 12 ? `${quote(from, from + 6)} … ${quote(to - 4, to)}` : quote(from, to);
    const pairs = Object.entries(facts).flatMap(([name, fact]) => (fact ? [make("dt", {}, name), make("dd", {}, fact)] : []));
    $("selected").replaceChildren(make("q", { dir: "auto" }, text), make("dl", {}, ...pairs));
    $("whole-turn").disabled = false;
  }
  on("select", describe);
  on("edit", describe);
  $("whole-turn").onclick = () => selectTurn(selection.focus);
}

/** Buttons that step through `list()`: onwards from the last item shown or, at first, from the selection. */
function stepper(name, list, label, show) {
  let at = -1;
  function update() {
    const { length } = list();
    $(`${name}-count`).textContent = at < 0 ? label(length) : `${at + 1} of ${length.toLocaleString("en")}`;
    $(`${name}-previous`).disabled = $(`${name}-next`).disabled = !length;
  }
  function step(by) {
    const items = list();
    if (!items.length) return;
    if (at < 0) at = Math.max(0, items.findIndex((item) => item.from >= (selection?.from ?? 0))) - (by > 0);
    at = (at + by + items.length) % items.length;
    show(items[at]);
    update();
  }
  $(`${name}-previous`).onclick = () => step(-1);
  $(`${name}-next`).onclick = () => step(1);
  update();
  function reset() {
    at = -1;
    update();
  }
  return { step, reset };
}

let hits = [];

function search() {
  const markFound = marker("found");
  const label = (length) => ($("search").value.trim() ? `${length.toLocaleString("en")} found` : "");
  const steps = stepper("search", () => hits, label, ({ from, to }) => goTo(from, to));
  let text, offsets;
  $("search").oninput = () => {
    if (!offsets) {
      [text, offsets] = ["", []];
      words.text.forEach((word, i) => {
        const folded = fold(word);
        offsets.push(text.length);
        text += folded && folded + (i + 1 < total ? spaceBefore(i + 1) : " ");
      });
    }
    const wanted = fold($("search").value).replace(/\s+/g, " ").trimStart();
    const wordAt = (offset) => bisect(total, (i) => offsets[i] > offset) - 1;
    hits = [];
    for (let at = wanted ? text.indexOf(wanted) : -1; at >= 0; at = text.indexOf(wanted, offsets[hits.at(-1).to] ?? Infinity))
      hits.push({ from: wordAt(at), to: wordAt(at + wanted.length - 1) + 1 });
    markFound(hits.flatMap(({ from, to }) => spans.slice(from, to)));
    steps.reset();
    emit("marks");
    if (hits.length) emit("reveal", (hits.find((hit) => hit.from >= (selection?.from ?? 0)) ?? hits[0]).from);
  };
  $("search").onkeydown = (event) => {
    if (event.key === "Enter" && !event.isComposing) steps.step(event.shiftKey ? -1 : 1);
    if (event.key === "Escape") $("transcript").focus();
  };
}

let flagged = []; // the errors or corrections of the kind being reviewed

function review() {
  const markWrong = marker("wrong");
  const ours = new Map(data.matches);
  const matched = (name) => (ours.has(name) && nameOf(ours.get(name)) !== name ? `${name} = ${nameOf(ours.get(name))}` : name);
  function show({ from, to, start, reference, speaker, here }) {
    if (total) goTo(Math.min(from, total - 1), Math.min(Math.max(to, from + 1), total));
    if (start !== null) player.seek(start);
    const side = (label, who, text) => [
      make("dt", {}, label),
      make("dd", {}, make("b", {}, who), " ", text ? make("q", { dir: "auto" }, text) : who ? "" : "nothing"),
    ];
    $("difference").replaceChildren(
      ...side("Here", (here ?? owners.slice(from, Math.min(to, from + 1))).map(nameOf).join(", "), quote(from, to)),
      ...(reference === undefined ? side("First pass", nameOf(words.first[from])) : side("Reference", matched(speaker), reference)),
    );
  }
  const steps = stepper("review", () => flagged, (length) => count(length, "place"), show);
  $("review-kind").onchange = () => {
    flagged = data.review[$("review-kind").value];
    markWrong(flagged.flatMap(({ from, to, reference }) => (reference === undefined ? [] : spans.slice(from, to))));
    $("difference").replaceChildren();
    steps.reset();
    emit("marks");
  };
  $("review-kind").onchange();
}

// ------------------------------------------------------------------------------------------------------ Timeline

function timeline() {
  const [INK, FAINT, RULE, WRONG, FOUND] = ["ink", "faint", "rule", "wrong", "found-ink"].map((name) =>
    getComputedStyle(document.body).getPropertyValue(`--${name}`),
  );
  const FONT = getComputedStyle(document.body).fontFamily;
  const NARROWEST = Math.min(1, data.duration); // seconds
  const READABLE = 110; // pixels to a second, from which words are written into the lanes
  const canvas = $("lanes");
  const colour = (speaker) => (speaker === null ? FAINT : data.colours[speaker % data.colours.length]);
  const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const { prosody } = data;
  const [pitch, intensity] = prosody ? [bytes(prosody.pitch), bytes(prosody.intensity)] : [];
  const opening = Math.min(data.duration, canvas.clientWidth > 600 ? 45 : 15);
  const firstSpeech = Math.min(...data.activity.map((own) => own[0]?.[0] ?? Infinity));
  let view = { start: clamp(firstSpeech - 2, 0, data.duration - opening), length: opening };
  let lanes = [];
  let moved = [];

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

  function layOut() {
    const shown = (id) => $(id)?.checked;
    const references = shown("show-reference") ? data.reference : [];
    const lane = (kind, label, draw, title = "") => ({ element: make("div", { className: `lane ${kind}`, title }, ...label), draw });
    const referenceLane = ({ name, speaker, activity }) =>
      lane("reference", [make("span", {}, `ref. ${name}`)], ({ bars }, top, height) =>
        bars(activity, colour(speaker) + "99", top, height - 6), "The reference");
    lanes = [
      ...names.flatMap((_, speaker) => [
        lane("speaker", [swatch(speaker), make("span", {}, nameOf(speaker))], (...place) => drawSpeaker(...place, speaker)),
        ...references.filter((one) => one.speaker === speaker).map(referenceLane),
      ]),
      ...references.filter((one) => one.speaker === null).map(referenceLane),
      lane("ruled", ["Overlap"], ({ bars }, top, height) => bars(data.overlaps, INK, top + 5, height - 10)),
      shown("show-prosody") && lane("ruled pitch", ["Pitch"], drawPitch),
      shown("show-prosody") && lane("ruled level", ["Intensity"], drawIntensity, prosody.decibels.join(" to ") + " dB"),
      shown("show-predictions") && data.turnEnd && lane("ruled level", ["Turn end"], drawTurnEnds, "The probability that the turn ends after each word"),
      shown("show-predictions") && data.nextSpeaker && lane("ruled", ["Next speaker"], drawNextSpeakers, "Who was predicted: filled where right"),
    ].filter(Boolean);
    $("labels").replaceChildren(...lanes.map(({ element }) => element));
    moved = range(0, total).filter(isEdited);
    drawBoth();
  }

  function drawBoth() {
    drawOverview();
    draw();
  }

  function drawOverview() {
    const { pen, height, bar, bars } = sheet($("overview-lanes"), 0, data.duration);
    const tall = (height - 8) / data.activity.length;
    data.activity.forEach((own, speaker) => bars(own, colour(speaker), 4 + speaker * tall, Math.max(tall - 0.5, 1)));
    pen.fillStyle = FOUND;
    for (const { from } of hits) bar(words.start[from], 0, 0, 4, 2);
  }

  function draw() {
    const paper = sheet(canvas, view.start, view.length);
    const { pen, width, height, start, end, scale, x, bar, bars } = paper;
    const axis = lanes[0].element.offsetTop;
    for (const { element, draw: drawLane } of lanes) {
      pen.save();
      drawLane(paper, element.offsetTop, element.offsetHeight);
      pen.restore();
      pen.fillStyle = RULE;
      if (!element.matches(".reference")) pen.fillRect(0, element.offsetTop, width, 1);
    }
    pen.fillStyle = WRONG;
    for (const item of flagged) if (item.start !== null) bar(item.start, item.end, axis - 4, 3, 3);
    pen.globalCompositeOperation = "destination-over";
    const step = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200].find((s) => s * scale >= 70) ?? 21600;
    for (let tick = Math.ceil(start / step); tick * step < end; tick++) {
      const label = clock(tick * step, step < 1 ? 1 : 0);
      pen.fillStyle = FAINT;
      if (x(tick * step) + pen.measureText(label).width + 4 < width) pen.fillText(label, x(tick * step) + 4, 9);
      pen.fillStyle = RULE;
      pen.fillRect(x(tick * step), 3, 1, height);
    }
    if (scale > 5) bars(data.overlaps, "#1c24300f", axis, lanes.find(({ element }) => element.matches(".ruled")).element.offsetTop - axis);
    pen.fillStyle = "#2f6fed24";
    if (selection) bar(words.start[selection.from], words.end[selection.to - 1], axis, height, 2);
    Object.assign($("window").style, { left: `${(100 * start) / data.duration}%`, width: `${(100 * view.length) / data.duration}%` });
    $("zoom-in").disabled = view.length <= NARROWEST;
    $("zoom-out").disabled = $("zoom-all").disabled = view.length >= data.duration;
    placeHead();
  }

  function placeHead() {
    const share = (player.time - view.start) / view.length;
    $("head").hidden = share < 0 || share > 1;
    $("head").style.left = `${100 * share}%`;
    $("overview-head").style.left = `${(100 * player.time) / data.duration}%`;
    if (player.audio?.paused === false) return; // a screen reader would talk over the recording
    canvas.setAttribute("aria-valuenow", player.time.toFixed(1));
    canvas.setAttribute("aria-valuetext", `${clock(player.time, 1)}, showing ${clock(view.start)} to ${clock(view.start + view.length)}`);
  }

  let frame;
  function look(start, length = view.length) {
    view = { start: clamp(start, 0, data.duration - length), length };
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }
  const inView = (time) => time >= view.start && time <= view.start + view.length;
  function zoom(factor, about = inView(player.time) ? player.time : view.start + view.length / 2) {
    const length = clamp(view.length * factor, NARROWEST, data.duration);
    look(about - ((about - view.start) * length) / view.length, length);
  }
  const shareAt = (event, element) => (event.clientX - element.getBoundingClientRect().left) / element.clientWidth;
  const timeAt = (event) => view.start + shareAt(event, canvas) * view.length;
  function seek(time) {
    player.seek(time);
    if (total) emit("reveal", byStart[Math.min(bisect(total, (i) => reach[i] > player.time), total - 1)]);
  }

  let drag = null;
  let browsed = -Infinity;
  on("time", ({ jumped }) => {
    const following = jumped || ($("follow").checked && !drag && performance.now() - browsed > 4000);
    if (following && !inView(player.time)) look(player.time - view.length * (jumped ? 0.3 : 0.05));
    placeHead();
  });
  on("edit", layOut);
  on("select", () => look(view.start));
  on("marks", drawBoth);
  for (const box of all("#show input")) box.addEventListener("change", layOut);
  new ResizeObserver(drawBoth).observe(canvas);

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, start: view.start, far: false };
  };
  canvas.onpointermove = (event) => {
    if (drag && (drag.far ||= Math.abs(event.clientX - drag.x) > 4)) {
      browsed = performance.now();
      look(drag.start - ((event.clientX - drag.x) / canvas.clientWidth) * view.length);
    }
    const frameAt = (frames) => frames[Math.floor(timeAt(event) / prosody.step)] / 255;
    const [[low, high], [soft, loud]] = prosody ? [prosody.hertz, prosody.decibels] : [[], []];
    const readings = [
      clock(Math.max(timeAt(event), 0), 2),
      prosody && frameAt(pitch) && `${Math.round(low * (high / low) ** frameAt(pitch))} Hz`,
      prosody && frameAt(intensity) > 1 / 255 && `${Math.round(soft + (loud - soft) * frameAt(intensity))} dB`,
    ];
    $("reading").textContent = readings.filter(Boolean).join(" · ");
  };
  canvas.onpointerup = (event) => {
    if (drag && !drag.far) seek(timeAt(event));
    drag = null;
  };
  canvas.onpointercancel = () => (drag = null);
  canvas.onpointerleave = () => ($("reading").textContent = "");
  canvas.addEventListener("wheel", (event) => {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(clamp(event.deltaY, -30, 30) / 100), timeAt(event));
    else if (Math.abs(sideways) >= Math.abs(event.deltaY)) look(view.start + (sideways / canvas.clientWidth) * view.length);
    else return; // plain scrolling is the page's
    browsed = performance.now();
    event.preventDefault();
  }, { passive: false });
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: -0.05, ArrowRight: 0.05, PageUp: -1, PageDown: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    seek(player.time + step * view.length);
    event.preventDefault();
  };
  $("overview").onpointerdown = $("overview").onpointermove = (event) => {
    if (event.type === "pointerdown") $("overview").setPointerCapture(event.pointerId);
    if (!$("overview").hasPointerCapture(event.pointerId)) return;
    const time = shareAt(event, $("overview")) * data.duration;
    look(time - view.length / 2);
    seek(time);
  };
  $("zoom-in").onclick = () => zoom(1 / 2);
  $("zoom-out").onclick = () => zoom(2);
  $("zoom-all").onclick = () => look(0, data.duration);

  let onScreen;
  addEventListener("beforeprint", () => {
    [onScreen, view] = [view, { start: 0, length: data.duration }];
    draw();
  });
  addEventListener("afterprint", () => look(onScreen.start, onScreen.length));
  on("jump", seek);
}

// ------------------------------------------------------------------------------------------------------ Keyboard

function shortcuts() {
  const press = (id) => () => $(id)?.click();
  const actions = {
    " ": () => player.toggle(),
    ",": () => timed && player.seek(player.time - 2),
    ".": () => timed && player.seek(player.time + 2),
    "+": press("zoom-in"),
    "=": press("zoom-in"),
    "-": press("zoom-out"),
    0: press("zoom-all"),
    "/": () => $("search")?.select(),
    t: press("whole-turn"),
    n: press("review-next"),
    p: press("review-previous"),
  };
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (target.matches("input:not([type=checkbox]), select") || event.altKey) return;
    if (key === " " && (!player.audio || target.matches("button, input, summary"))) return;
    if (event.ctrlKey || event.metaKey) {
      if (key.toLowerCase() !== "z") return;
      (event.shiftKey ? edits.redo : edits.undo)();
    } else if (/^[1-9]$/.test(key)) edits.give(key - 1);
    else if (Object.hasOwn(actions, key)) actions[key]();
    else return;
    event.preventDefault();
  });
  for (const link of all("[data-time]"))
    link.onclick = () => {
      emit("jump", Number(link.dataset.time) - 2); // with a lead-in
      $("timeline").scrollIntoView();
      player.play();
    };
}

if ($("rows")) recordingsTable(data);
if ($("speakers")) {
  editor();
  if (total) for (const part of [transcript, inspector, search]) part();
  if ($("review-kind")) review();
  if ($("timeline")) for (const part of [transport, timeline]) part();
  shortcuts();
  edits.load();
}
