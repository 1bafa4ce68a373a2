// One recording's words, speakers and selection, and the events by which the page's parts tell each other of changes.
// Times are seconds; a speaker is an index into `names`, a word an index into `words`.

const { words } = data;
const total = words.text.length;
const timed = data.timing !== "none";
const events = new EventTarget();
const on = (name, listener) => events.addEventListener(name, (event) => listener(event.detail));
const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

let names = data.speakers.slice(); // as renamed, and with those that the user has added
let owners = words?.speaker.slice(); // each word's speaker, as edited
let selection = null; // { anchor, focus, from, to }, with `to` exclusive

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
