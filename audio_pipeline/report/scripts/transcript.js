// The transcript's pane, and the description of what is selected in it.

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
