// The page of a running session: it asks for the status again and again, and sends the operator's commands.
// Whatever comes from the session is set as `textContent`, so it stays text.
"use strict";

const PAUSE_MS = 15;
const IDLE_PAUSE_MS = 400;
const SILENT_S = 5;
const TREND_TRIALS = 20;
const mirror = new Mirror(element("mirror"), element("close-up"));
const note = element("note");
let launch = null;
let session = null;
let earlier = { launch: null };
let askedInTrial = "";
let hasEnding = false;

function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

// Returns whether a part of the page must be drawn again, because what it shows has changed.
function hasChanged(id, ...shown) {
  const [before, now] = [element(id).shown, JSON.stringify([launch, ...shown])];
  element(id).shown = now;
  return before !== now;
}

async function command(action, text = "") {
  const body = new URLSearchParams({ launch, action, text, trial: askedInTrial, once: newKey() });
  write("said", "Waiting for the session…");
  const { said, fault } = await ask(addressOf("/do/command"), { method: "POST", body });
  write("said", said ?? fault.messages.join(" "));
  element("said").className = fault ? "fault" : "soft";
}

// A note that is being typed stays with the person whom it was begun for.
function noteOn(runs, participant) {
  element("noting").hidden = !participant && !note.elements.text.value;
  if (note.elements.text.value && note.elements.participant.value) return;
  [note.elements.runs.value, note.elements.participant.value] = [runs ?? "", participant ?? ""];
  write("note-label", `Note on ${participant}`);
}

async function showEnding() {
  const reply = await fetch(addressOf("/api/ending"));
  element("ending").innerHTML = await reply.text();
  element("notes").replaceChildren(element("ending").querySelector("template")?.content ?? "");
  hasEnding = true;
}

function showReadings() {
  const orDash = (value, inWords) => (value === null ? "–" : inWords(value));
  const isSilent = session.silent_s > SILENT_S && session.phase !== "starting";
  const alert = isSilent ? `The session has not answered for ${Math.round(session.silent_s)} s.` : session.plain_alert;
  const isSettingUp = session.phase === "calibration";
  write("title", session.title + (earlier.n_visits > 1 ? `, visit ${earlier.visit} of ${earlier.n_visits}` : ""));
  write("phase", session.phase.replaceAll("_", " "));
  write("alert", [alert, session.prompt].filter(Boolean).join(" ") || (isSettingUp && "Setting up the tracker") || session.block || "Starting");
  element("alert").classList.toggle("quiet", !alert && !session.prompt);
  write("trial", `${Math.min(session.trial, session.n_trials)} of ${session.n_trials}`);
  write("left", orDash(session.session_left_s, (s) => `${Math.max(1, Math.round(s / 60))} min`));
  write("validation", session.validation.replace(/ \(.*/, ""));
  write("drift", orDash(session.drift_deg, (deg) => `${deg}°`));
  write("loss", orDash(session.track_loss, (share) => `${Math.round(100 * share)} %`));
  write("dropped", String(session.dropped_frames + session.dropped_before));
  write("score", String(session.total_score + (session.score ?? 0)));
  write("pause", session.is_pausing ? "Go on" : "Pause");
  element("recalibrate").hidden = !session.can_calibrate;
  element("tracker-keys").hidden = !(session.takes_tracker_keys && (isSettingUp || session.phase === "drift_check"));
}

function showOffset() {
  const { gaze_px: gaze, spot, seat } = session;
  const offsetDeg = gaze && spot && Math.hypot(gaze[0] - spot.x_px, gaze[1] - spot.y_px) / seat.px_per_deg;
  let words = gaze ? "Around gaze. Rings are 1° apart." : "No gaze just now.";
  if (gaze && spot) words = `Gaze is ${offsetDeg.toFixed(1)}° from the dot.`;
  write("offset", words);
  element("mirror").dataset.gaze = gaze ?? "";
}

function showConcerns() {
  if (!hasChanged("concerns", session.concerns)) return;
  const items = session.concerns.map(([subject, text, trials]) => {
    const latest = `${trials.length > 5 ? "…" : ""}${trials.slice(-5).join(", ")}`;
    const item = make("li", { className: "alert" }, make("span", { className: "grow" }, text, " ", make("span", { className: "soft" }, `Trial ${latest}`)));
    if (subject.startsWith("gaze") && session.can_calibrate) item.append(make("button", { onclick: () => command("recalibrate") }, "Recalibrate now"));
    item.append(make("button", { className: "plain", onclick: () => command("dismiss", subject) }, "Dismiss"));
    return item;
  });
  element("concerns").replaceChildren(...items);
}

// A bar for each of the latest trials, under a line at the offset that needs the operator.
function showTrend() {
  const offsets = session.trials.map((trial) => trial[5]).filter((deg) => deg !== null).slice(-TREND_TRIALS);
  const [trend, limit] = [element("trend"), Number(element("trend").dataset.limit)];
  trend.hidden = !offsets.length;
  if (!offsets.length) return;
  const top = Math.max(2 * limit, ...offsets);
  const bars = offsets.map((deg, place) => {
    const height = Math.max(1, (44 * deg) / top);
    return `<rect x="${10 * place}" y="${44 - height}" width="8" height="${height}" class="${deg >= limit ? "far" : ""}"/>`;
  });
  trend.querySelector("svg").innerHTML = `${bars.join("")}<path d="M0 ${44 - (44 * limit) / top}h200"/>`;
  trend.querySelector("figcaption").textContent = `Off the start dot: ${offsets.at(-1).toFixed(1)}° last`;
}

function showHistory() {
  if (!hasChanged("trials", session.trials.length, session.remarks.length, earlier.launch)) return;
  const remarks = (wanted) => session.remarks.filter(([kind]) => kind === wanted);
  const setUpsAfter = (count) => remarks("set_up").filter((each) => each[2] === count).map((each) => ({ set_up: each[1] }));
  const own = session.trials.flatMap(([trial, status, end_reason, score, flags], place) => [
    { trial, status, end_reason, score, flags },
    ...setUpsAfter(place + 1),
  ]);
  const rows = [...(earlier.lines ?? []), ...setUpsAfter(0), ...own].reverse().map((line) => {
    if (line.set_up) return make("tr", { className: "set-up" }, make("td", { colSpan: 4 }, `The tracker was set up. Validation: ${line.set_up.replace(/ \(.*/, "")}.`));
    const ended = line.status === "complete" ? line.end_reason : `${line.status}: ${line.end_reason}`;
    const cells = [line.trial, ended, line.score ?? "–", line.flags.join(", ")].map((text) => make("td", {}, String(text).replaceAll("_", " ")));
    cells[1].classList.toggle("warn", line.status !== "complete");
    cells[3].classList.toggle("warn", line.flags.length > 0);
    return make("tr", {}, ...cells);
  });
  element("trials").replaceChildren(...rows);
  const notes = [...(earlier.notes ?? []), ...remarks("note").map((each) => each[1])];
  element("notes").replaceChildren(...notes.map((text) => make("li", {}, text)));
  showTrend();
}

async function showSession() {
  hasEnding = false;
  if (earlier.asked !== launch) {
    const asked = (earlier = { asked: launch }).asked;
    ask(addressOf("/api/earlier", { runs: session.seat.runs, id: session.seat.participant })).then((found) => {
      if (asked === launch) earlier = { ...found, asked, launch };
    });
  }
  await mirror.take(session.picture);
  mirror.draw(session);
  for (const show of [showReadings, showOffset, showConcerns, showHistory]) show();
  noteOn(session.seat.runs, session.seat.participant);
  element("mirror").dataset.frameTime = session.frame_time;
}

async function watch() {
  const state = await ask(addressOf("/api/live", { has: mirror.picture?.name ?? "" }));
  ({ launch = null, session = null } = state);
  try {
    if (session) await showSession();
    else if (state.is_busy) hasEnding = false;
    else if (!state.fault && !hasEnding) await showEnding();
  } finally {
    const ended = element("ending").firstElementChild?.dataset ?? {};
    if (!session) for (const id of ["stopping", "skipping"]) element(id).close();
    if (!session && hasEnding) noteOn(ended.runs, ended.participant);
    element("lost").hidden = !state.isLost;
    element("busy").hidden = !state.is_busy;
    element("ending").hidden = !hasEnding;
    for (const part of document.querySelectorAll(".session")) part.hidden = !session;
    setTimeout(watch, session ? PAUSE_MS : IDLE_PAUSE_MS);
  }
}

// A button that kept the focus would be pressed again by a Space or Enter that was meant for the task.
function dropFocus() {
  if (document.activeElement.matches("button") && !document.querySelector("dialog[open]")) document.activeElement.blur();
}

for (const dialog of document.querySelectorAll("dialog")) dialog.addEventListener("close", dropFocus);
document.addEventListener("click", ({ target, detail: nClicks }) => {
  dropFocus();
  if (nClicks > 1) return; // a double click on Pause would go on again
  if (target.id === "pause") command(session.is_pausing ? "go_on" : "pause");
  if (target.dataset.command) command(target.dataset.command);
  if (target.dataset.key) command("key", target.dataset.key);
  if (target.dataset.asks) {
    askedInTrial = session.trial;
    element(target.dataset.asks).showModal();
  }
});
note.addEventListener("done", () => {
  note.elements.text.value = "";
  note.elements.text.blur(); // the keys with Alt do not work in a field
  hasEnding = false;
});

// Only a letter with Alt is a command, so that text is never one.
document.addEventListener("keydown", (event) => {
  if (!session || !event.altKey || event.ctrlKey || event.metaKey || event.repeat) return;
  if (event.target.matches("input") || document.querySelector("dialog[open]")) return;
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
  const control = document.querySelector(`[aria-keyshortcuts="Alt+${CSS.escape(letter)}"]`);
  if (!control) return;
  event.preventDefault();
  control.focus();
  control.click();
});

watch();
