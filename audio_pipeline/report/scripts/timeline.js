// The timeline: which lanes it has, which stretch it shows, and moving about in it.

function timeline() {
  const NARROWEST = Math.min(1, data.duration); // seconds
  const canvas = $("lanes");
  const opening = Math.min(data.duration, canvas.clientWidth > 600 ? 45 : 15);
  const firstSpeech = Math.min(...data.activity.map((own) => own[0]?.[0] ?? Infinity));
  let view = { start: clamp(firstSpeech - 2, 0, data.duration - opening), length: opening };
  let lanes = [];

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
