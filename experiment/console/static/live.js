// The page of a running session: it asks for the status again and again, and sends the operator's commands.
// Whatever comes from the session is set as `textContent`, so it stays text.
"use strict";

const PAUSE_MS = 15;
const IDLE_PAUSE_MS = 400;
const SILENT_S = 5;
const token = encodeURIComponent(document.body.dataset.token);
const element = (id) => document.getElementById(id);
const mirror = new Mirror(element("mirror"), element("close-up"));
let launch = null;
let session = null;
let askedInTrial = null;

function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

async function send(action, text = "") {
  const body = JSON.stringify({ action, text, trial: askedInTrial });
  const reply = await fetch(`/api/command?launch=${launch}&token=${token}`, { method: "POST", body }).catch(() => null);
  const done = action === "note" ? "The note was sent." : "Sent.";
  write("said", reply?.ok ? done : "That did not reach the session.");
  return reply?.ok;
}

function showIdle(job) {
  const titles = { running: "starting or saving…", done: "ended", failed: "stopped by a fault" };
  write("idle-title", job ? `${job.title}: ${titles[job.state]}` : "No session is running");
  write("idle-output", job?.output ?? "");
  element("idle-output").hidden = !job?.output;
  element("idle-links").hidden = job?.state === "running";
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
}

function showReadings() {
  const orDash = (value, inWords) => (value === null ? "–" : inWords(value));
  const isSilent = session.silent_s > SILENT_S && session.phase !== "starting";
  const alert = isSilent ? `The session has not answered for ${Math.round(session.silent_s)} s.` : session.alert;
  write("title", session.title);
  write("phase", session.phase.replaceAll("_", " "));
  write("alert", [alert, session.prompt].filter(Boolean).join(" ") || session.block || "Starting");
  element("alert").classList.toggle("quiet", !alert && !session.prompt);
  write("trial", `${Math.min(session.trial, session.n_trials)} of ${session.n_trials}`);
  write("left", orDash(session.session_left_s, (s) => `${Math.round(s / 60)} min`));
  write("validation", session.validation.replace(/ \(.*/, ""));
  write("drift", orDash(session.drift_deg, (deg) => `${deg}°`));
  write("loss", orDash(session.track_loss, (share) => `${Math.round(100 * share)} %`));
  write("dropped", String(session.dropped_frames + session.dropped_before));
  write("score", String(session.total_score + (session.score ?? 0)));
  write("pause", session.is_pausing ? "Go on" : "Pause");
  element("tracker-keys").hidden = !["calibration", "drift_check"].includes(session.phase);
}

function showOffset() {
  const { gaze_px: gaze, spot, seat } = session;
  const offsetDeg = gaze && spot && Math.hypot(gaze[0] - spot.x_px, gaze[1] - spot.y_px) / seat.px_per_deg;
  let words = gaze ? "Around gaze. Rings are 1° apart." : "No gaze just now.";
  if (gaze && spot) words = `Gaze is ${offsetDeg.toFixed(1)}° from the dot.`;
  write("offset", words);
  element("offset").classList.toggle("far", offsetDeg >= 0.95);
  element("mirror").dataset.gaze = gaze ?? "";
}

function showTrials() {
  const body = element("trials");
  if (body.rows.length === session.trials.length && body.dataset.launch === launch) return;
  body.dataset.launch = launch;
  body.replaceChildren();
  for (const [trial, status, reason, score, flags] of session.trials) {
    const row = body.insertRow(0);
    const ended = status === "complete" ? reason : `${status}: ${reason}`;
    for (const text of [trial, ended, score ?? "–", flags.join(", ")]) {
      row.insertCell().textContent = String(text).replaceAll("_", " ");
    }
    row.cells[1].classList.toggle("warn", status !== "complete");
    row.cells[3].classList.toggle("warn", flags.length > 0);
  }
}

async function follow() {
  try {
    const state = await (await fetch(`/api/live?has=${mirror.picture?.name ?? ""}&token=${token}`)).json();
    ({ launch = null, session = null } = state);
    if (session) {
      await mirror.take(session.picture);
      mirror.draw(session);
      showReadings();
      showOffset();
      showTrials();
      element("mirror").dataset.frameTime = session.frame_time;
    } else {
      showIdle(state.job);
    }
    element("idle").hidden = Boolean(session);
    element("lost").hidden = true;
  } catch {
    session = null;
    element("lost").hidden = false;
  }
  element("session").hidden = !session;
  setTimeout(follow, session ? PAUSE_MS : IDLE_PAUSE_MS);
}

// A button that kept the focus would be pressed again by a Space or Enter that was meant for the task.
function dropFocus() {
  if (document.activeElement.matches("button") && !document.querySelector("dialog[open]")) {
    document.activeElement.blur();
  }
}

for (const dialog of document.querySelectorAll("dialog")) dialog.addEventListener("close", dropFocus);
document.addEventListener("click", ({ target }) => {
  dropFocus();
  const { action, asks, key } = target.dataset;
  if (action) send(action);
  if (key) send("key", key);
  if (asks) {
    askedInTrial = session.trial;
    element(asks).showModal();
  }
});
element("pause").addEventListener("click", () => send(session.is_pausing ? "go_on" : "pause"));
element("note").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (await send("note", event.target.text.value)) event.target.reset();
});
document.addEventListener("keydown", (event) => {
  const isBusy = event.target.matches("input") || document.querySelector("dialog[open]");
  if (!session || isBusy || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (each) => each.getAttribute("aria-keyshortcuts") === event.key.toUpperCase(),
  );
  if (!control) return;
  event.preventDefault();
  control.focus();
  control.click();
});

follow();
