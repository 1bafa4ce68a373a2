// Starting those parts of a recording's page that it has.

for (const link of all("[data-time]"))
  link.onclick = () => {
    emit("jump", Number(link.dataset.time) - 2); // with a lead-in
    $("timeline").scrollIntoView();
    player.play();
  };

if ($("speakers")) {
  editor();
  if (total) for (const part of [transcript, inspector, search]) part();
  if ($("review-kind")) review();
  if ($("timeline")) for (const part of [transport, timeline]) part();
  shortcuts();
  edits.load();
}
