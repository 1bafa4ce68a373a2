// Renaming speakers and moving words: undo, keeping the edits in the browser, and the download.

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
    if (total) $("edited-key").hidden = !moved;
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
