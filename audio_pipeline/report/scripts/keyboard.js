// The shortcuts that work anywhere on a recording's page.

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
}
