// What every page does. A form is sent without leaving the page, so a refusal stands beside its field and all
// that was typed stays. Whatever comes from the console is set as `textContent`, unless it is a page's part.
"use strict";

const PULSE_MS = 3000;
const FOLLOW_MS = 400;
const element = (id) => document.getElementById(id);
const addressOf = (path, query = {}) => `${path}?${new URLSearchParams(query)}&${document.body.dataset.query}`;
const newKey = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Text in which what stands in backticks is set as code.
const withCode = (text) => text.split("`").map((part, place) => (place % 2 ? make("code", {}, part) : part));

// Kept for this tab and this study, until the tab is closed.
const memory = {
  name: (key) => `${document.body.dataset.study} ${key}`,
  get: (key) => JSON.parse(sessionStorage.getItem(memory.name(key))),
  set: (key, value) => sessionStorage.setItem(memory.name(key), JSON.stringify(value)),
  drop: (key) => sessionStorage.removeItem(memory.name(key)),
};

function toast(words) {
  const shown = element("toast");
  shown.textContent = words;
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => (shown.textContent = ""), 6000);
}

function confirmed(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

async function ask(address, options) {
  try {
    const reply = await fetch(address, options);
    return reply.status === 413 ? { fault: { messages: ["That is too large."] } } : await reply.json();
  } catch {
    return { isLost: true, fault: { messages: ["The console does not answer. What you typed is still here."] } };
  }
}

// ---- Faults and progress

const outcomeIn = (slot) => slot.querySelector(":scope > .outcome") ?? slot.appendChild(make("div", { className: "outcome" }));

function clearFaults(form) {
  for (const shown of form.querySelectorAll(".fault")) shown.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
}

function showFault(form, slot, { messages, field }) {
  const shown = make("div", { className: "fault", role: "alert", id: `fault-${newKey()}` });
  shown.append(...messages.map((message) => make("p", {}, ...withCode(message))));
  const input = field && form.querySelector(`.field [name="${CSS.escape(field)}"]`);
  if (input) {
    input.closest(".field").append(shown);
    input.setAttribute("aria-invalid", "true");
    input.setAttribute("aria-describedby", shown.id);
    input.closest("details")?.setAttribute("open", "");
    input.focus({ preventScroll: true });
  } else {
    outcomeIn(slot).append(shown);
  }
  shown.scrollIntoView({ block: "nearest" });
}

function setBusy(slot, isBusy) {
  slot.toggleAttribute("data-busy", isBusy);
  for (const button of slot.querySelectorAll("button:not(.stop)")) button.ariaDisabled = isBusy ? "true" : null;
}

async function follow(form, slot, name) {
  const [bar, words] = [make("progress", { max: 100, ariaLabel: "Progress" }), make("span", { className: "soft", role: "status" }, "Starting…")];
  const stop = make("button", { type: "button", className: "stop", hidden: true }, "Stop");
  stop.onclick = () => ask(addressOf("/do/stop", { name }), { method: "POST" });
  const shown = make("div", { className: "progress" }, bar, stop, words);
  outcomeIn(slot).append(shown);
  setBusy(slot, true);
  memory.set(`job ${slot.dataset.slot}`, name);
  let job;
  while ((job = await ask(addressOf("/api/job", { name }))).state === "running" || job.isLost) {
    if (job.percent) bar.value = job.percent;
    words.textContent = job.words || "Working…";
    stop.hidden = !job.can_stop;
    await new Promise((resolve) => setTimeout(resolve, FOLLOW_MS));
  }
  memory.drop(`job ${slot.dataset.slot}`);
  shown.remove();
  return job.state === "stopped" ? { go: location.href, said: "Stopped. What was finished is kept." } : job;
}

function go(address, said) {
  if (said) sessionStorage.setItem("said", said);
  const target = new URL(address, location.href);
  const plain = (url) => [url.pathname, url.searchParams.get("study"), url.searchParams.get("id")].join();
  const isHere = plain(target) === plain(new URL(location.href));
  if (isHere) history.replaceState(null, "", target); // a reload keeps the place on the page
  if (isHere) location.reload();
  else location.assign(target);
}

function finish(form, slot, reply) {
  if (reply.fault) {
    setBusy(slot, false);
    return showFault(form, slot, reply.fault);
  }
  if (reply.go?.startsWith("/live")) memory.drop(`form ${form.dataset.keep}`); // for the next person
  form.dispatchEvent(new CustomEvent("done", { detail: reply }));
  const next = reply.go || (form.elements.reloads && location.href);
  if (next) return go(next, reply.said);
  for (const [name, value] of Object.entries(reply.fill ?? {})) form.elements[name].value = value;
  if (reply.said) toast(reply.said);
  setBusy(slot, false);
}

// The key makes a form that reaches the console twice act once. It changes once the console has replied.
async function send(form, slot, address, submitter) {
  if ("busy" in slot.dataset) return;
  if (form.dataset.confirm && !(await confirmed(element(form.dataset.confirm)))) return;
  clearFaults(form);
  setBusy(slot, true);
  const body = new URLSearchParams(new FormData(form, submitter));
  body.set("slot", slot.dataset.slot ?? "");
  body.set("once", (slot.dataset.once ??= newKey()));
  let reply = await ask(address, { method: "POST", body });
  if (!reply.isLost) delete slot.dataset.once;
  if (reply.job) reply = await follow(form, slot, reply.job);
  finish(form, slot, reply);
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  const address = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  send(form, (submitter ?? form).closest("[data-slot]") ?? form, address, submitter);
});
document.addEventListener("click", ({ target }) => {
  if (target.dataset.action) send(target.form, target.closest("[data-slot]"), target.dataset.action);
});

// ---- What was typed survives Back and a reload

const keptIn = (form) => [...form.elements].filter((input) => input.name && !["hidden", "submit", "file"].includes(input.type));
const keyOf = (input) => (input.type === "checkbox" ? `${input.name}=${input.value}` : input.name);

function restore(form) {
  const kept = (form?.dataset.keep && memory.get(`form ${form.dataset.keep}`)) || {};
  for (const input of form ? keptIn(form) : []) {
    if (input.dataset.follows) narrow(input);
    const value = kept[keyOf(input)];
    if (value === undefined || (input.options && ![...input.options].some((each) => each.value === value))) continue;
    input[input.type === "checkbox" ? "checked" : "value"] = value;
  }
}

// A list that follows another holds only the options for what is chosen there.
function narrow(select) {
  select.allOptions ??= [...select.options];
  const [chosen, before] = [select.form.elements[select.dataset.follows].value, select.value];
  select.replaceChildren(...select.allOptions.filter((option) => option.dataset.for === chosen));
  select.selectedIndex = Math.max(0, [...select.options].findIndex((option) => option.value === before));
}

document.addEventListener("input", ({ target }) => {
  const form = target.form;
  if (!form?.dataset.keep) return;
  for (const select of form.querySelectorAll(`[data-follows="${CSS.escape(target.name)}"]`)) narrow(select);
  for (const part of form.querySelectorAll(`[data-with="${CSS.escape(target.name)}"]`)) load(part);
  const values = keptIn(form).map((input) => [keyOf(input), input.type === "checkbox" ? input.checked : input.value]);
  memory.set(`form ${form.dataset.keep}`, { ...memory.get(`form ${form.dataset.keep}`), ...Object.fromEntries(values) });
});

// ---- Parts of a page that take a moment

async function load(part) {
  const [form, name] = [part.closest("form"), part.dataset.with];
  const address = part.dataset.load + (name ? `&${new URLSearchParams({ [name]: form.elements[name].value })}` : "");
  part.wanted = address;
  part.ariaBusy = "true";
  const reply = await fetch(address).catch(() => null);
  const html = reply?.ok ? await reply.text() : "<p class='soft'>This could not be shown. Reload the page.</p>";
  if (part.wanted !== address) return;
  part.innerHTML = html;
  part.ariaBusy = null;
  if (!name) restore(form);
}

// Pictures that are drawn on demand come two at a time, so that they never keep a form waiting for a connection.
async function loadPictures() {
  if ((loadPictures.running ??= 0) >= 2) return;
  const image = [...document.querySelectorAll("img[data-src]:not([src])")].find((each) => !each.closest("details:not([open])"));
  if (!image) return;
  loadPictures.running += 1;
  image.src = image.dataset.src;
  loadPictures();
  await image.decode().catch(() => {});
  loadPictures.running -= 1;
  loadPictures();
}

// A table of participants fills up as their journals are read.
async function readOn() {
  if (!element("reading")?.hasAttribute("data-unfinished")) return;
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  if (page.getElementById("reading")) element("reading").replaceWith(page.getElementById("reading"));
  setTimeout(readOn, PULSE_MS);
}

async function pulse() {
  const state = await ask(addressOf("/api/pulse"));
  element("lost").hidden = !state.isLost;
  const banner = element("running");
  if (banner && !state.isLost) {
    banner.hidden = !state.running;
    banner.querySelector("b").textContent = state.running ?? "";
  }
  setTimeout(pulse, PULSE_MS);
}

document.addEventListener("toggle", loadPictures, true);
loadPictures();
readOn();
for (const form of document.forms) restore(form);
for (const part of document.querySelectorAll("[data-load]")) load(part);
for (const slot of document.querySelectorAll("[data-slot]")) {
  const [form, name] = [slot.closest("form"), slot.dataset.job || memory.get(`job ${slot.dataset.slot}`)];
  if (!name || (slot.dataset.job && document.querySelector("#running:not([hidden])") && /^(start|resume|rehearse)/.test(slot.dataset.slot))) continue;
  // One that ended while this page was not open has nothing more to show, unless it failed.
  follow(form, slot, name).then((reply) => finish(form, slot, slot.dataset.job || reply.fault ? reply : {}));
}
if (sessionStorage.getItem("said")) toast(sessionStorage.getItem("said"));
sessionStorage.removeItem("said");
addEventListener("pageshow", (event) => event.persisted && location.reload());
setTimeout(pulse, PULSE_MS);
