// Stepping through search hits, errors and corrections.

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

/** Search ignores case, accents and punctuation. */
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f\p{P}]/gu, "").toLowerCase();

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
