// The editor: a plain text area over a coloured copy of its lines. Each pause in typing sends the text to be
// reviewed, and unsaved text is kept for the tab.
"use strict";

const PAUSE_MS = 250;
const editor = element("editor");
const files = [...editor.querySelectorAll("textarea")].map((area) => ({
  name: area.name,
  area,
  saved: area.value,
  base: editor.elements[`base:${area.name}`],
  panel: area.closest(".code"),
  tab: editor.querySelector(`[role=tab][data-file="${area.name}"]`),
  meanings: [],
}));
const fileNamed = (name) => files.find((file) => file.name === name);
const isEdited = (file) => file.area.value !== file.saved;
let current = files[0];
let marks = [];
let timer = null;
let isReviewing = false;

function coloured(line) {
  const parts = line.split(/((?<=^|\s)#(?![0-9a-fA-F]{3,8}\b).*$|"[^"]*"|[\w.-]+(?=:(?:\s|$)))/);
  return parts.map((part, place) => {
    if (place % 2 === 0) return part;
    return make("span", { className: { "#": "comment", '"': "quoted" }[part[0]] ?? "key" }, part);
  });
}

function paint(file) {
  const lines = file.area.value.split("\n").map((text, place) => {
    const line = make("div", {}, ...coloured(text));
    const mark = marks.find((each) => each.file === file.name && each.line === place + 1);
    if (mark) line.append(make("em", {}, mark.text.replaceAll("`", "")));
    line.classList.toggle("wrong", Boolean(mark));
    return line;
  });
  file.panel.querySelector(".lines").replaceChildren(...lines);
  file.tab.classList.toggle("edited", isEdited(file));
  file.tab.classList.toggle("wrong", marks.some((mark) => mark.file === file.name));
  const hasEdits = files.some(isEdited);
  element("save").disabled = element("discard").hidden = !hasEdits;
  if (element("freeze")) element("freeze").disabled = hasEdits;
}

function show(file) {
  current = file;
  for (const each of files) {
    each.panel.hidden = each !== file;
    each.tab.ariaSelected = String(each === file);
  }
  memory.set("tab", file.name);
  explain();
}

function goTo(mark) {
  const file = fileNamed(mark.file);
  show(file);
  const before = file.area.value.split("\n").slice(0, mark.line ?? 0).join("\n");
  file.area.focus({ preventScroll: true });
  file.area.setSelectionRange(before.length, before.length);
  file.panel.querySelector(".lines").children[(mark.line ?? 1) - 1]?.scrollIntoView({ block: "nearest" });
}

function showMarks() {
  const items = marks.map((mark) => {
    const where = [fileNamed(mark.file).tab.textContent, mark.line && `line ${mark.line}`].filter(Boolean).join(", ");
    const link = make("button", { type: "button", className: "plain", onclick: () => goTo(mark) }, where);
    return make("li", {}, link, make("span", {}, ...(mark.setting ? [make("code", {}, mark.setting), ": "] : []), ...withCode(mark.text)));
  });
  element("faults").replaceChildren(...items);
  const words = marks.length === 1 ? "1 fault" : `${marks.length || "No"} faults`;
  Object.assign(element("verdict"), { textContent: words, className: `badge ${marks.length ? "damaged" : "complete"}` });
  files.forEach(paint);
}

// The setting that the cursor is in: the last that begins before it on its line, or else the line's first.
function explain() {
  if (document.activeElement !== current.area) return;
  const lines = current.area.value.slice(0, current.area.selectionStart).split("\n");
  const onLine = current.meanings.filter((each) => each.line === lines.length);
  const meaning = onLine.findLast((each) => each.column <= lines.at(-1).length) ?? onLine[0];
  if (!meaning || meaning === explain.shown) return;
  explain.shown = meaning;
  const facts = [meaning.choices.length && `One of: ${meaning.choices.join(", ")}.`, meaning.default && `By default ${meaning.default}.`];
  const about = make("p", { className: "soft" }, "Settings that can stand here. Point at one to read of it:");
  const keys = Object.entries(meaning.keys).map(([key, text]) => {
    const tell = () => about.replaceChildren(make("code", {}, key), " ", ...withCode(text));
    return make("button", { type: "button", className: "chip", onmouseenter: tell, onfocus: tell }, key);
  });
  element("meaning").replaceChildren(
    make("p", {}, make("code", {}, meaning.setting), " ", ...withCode(meaning.text), " ", make("span", { className: "soft" }, facts.filter(Boolean).join(" "))),
    ...(keys.length ? [about, make("div", { className: "chips" }, ...keys)] : []),
  );
}

function showDraft(html) {
  const draft = element("draft");
  draft.classList.toggle("stale", html === null && !draft.querySelector(".empty"));
  if (html === null) return;
  const wasOpen = new Map([...draft.querySelectorAll("details")].map((each) => [each.id, each.open]));
  draft.innerHTML = html;
  for (const each of draft.querySelectorAll("details")) each.open = wasOpen.get(each.id) ?? each.open;
  loadPictures();
}

// One review at a time. If the text has changed meanwhile, its result is dropped and another is asked for.
async function review() {
  if (isReviewing) return;
  isReviewing = true;
  const body = new URLSearchParams(new FormData(editor));
  const { data, fault } = await ask(addressOf("/do/review"), { method: "POST", body });
  isReviewing = false;
  if (String(body) !== String(new URLSearchParams(new FormData(editor)))) return review();
  marks = data?.marks ?? fault.messages.map((text) => ({ file: current.name, line: null, setting: "", text }));
  for (const file of files) file.meanings = data?.meanings[file.name] ?? file.meanings;
  showMarks();
  showDraft(data?.html ?? null);
  explain();
  if (data?.has_names) timer = setTimeout(checkNames, 2 * PAUSE_MS, body);
}

async function checkNames(body) {
  const { data } = await ask(addressOf("/do/review", { names: "yes" }), { method: "POST", body });
  if (!data || String(body) !== String(new URLSearchParams(new FormData(editor)))) return;
  marks = data.marks;
  showMarks();
}

function edited(file) {
  const edits = files.filter(isEdited).map((each) => [each.name, { text: each.area.value, base: each.base.value }]);
  memory.set("edits", Object.fromEntries(edits));
  paint(file);
  Object.assign(element("verdict"), { textContent: "Checking…", className: "badge" });
  clearTimeout(timer);
  timer = setTimeout(review, PAUSE_MS);
}

// Enter keeps the indentation. Tab is left to move the focus, and YAML takes no tabs.
function keepIndentation(event) {
  const area = event.target;
  if (event.key !== "Enter" || event.isComposing || area.readOnly) return;
  const line = area.value.slice(0, area.selectionStart).split("\n").at(-1);
  const indentation = line.match(/^ */)[0] + (line.trimEnd().endsWith(":") ? "  " : "");
  if (document.execCommand("insertText", false, `\n${indentation}`)) event.preventDefault();
}

for (const file of files) {
  const kept = memory.get("edits")?.[file.name];
  if (kept && !file.area.readOnly && kept.text !== file.saved) [file.area.value, file.base.value] = [kept.text, kept.base];
  file.tab.addEventListener("click", () => show(file));
  file.area.addEventListener("input", () => edited(file));
  file.area.addEventListener("keydown", keepIndentation);
  for (const type of ["keyup", "click"]) file.area.addEventListener(type, explain);
}
editor.addEventListener("done", () => memory.drop("edits"));
document.addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  element("save").click();
});
element("discard").addEventListener("click", async () => {
  if (!(await confirmed(element("discarding")))) return;
  memory.drop("edits");
  location.reload();
});

document.addEventListener("click", async ({ target }) => {
  const still = target.closest(".still");
  if (still) {
    element("enlarged").querySelector("h2").textContent = still.textContent;
    element("enlarged").querySelector("img").src = `${still.querySelector("img").dataset.src}&large=1`;
    element("enlarged").showModal();
  }
  if (target.dataset.version) {
    const version = await ask(addressOf("/api/version", { name: target.dataset.version }));
    if (version.fault) return toast(version.fault.messages[0]);
    const file = fileNamed(version.file);
    show(file);
    file.area.select();
    file.area.focus();
    if (!document.execCommand("insertText", false, version.text)) file.area.value = version.text; // so it can be undone
    edited(file);
    editor.scrollIntoView({ block: "nearest" });
    toast("The earlier version is in the editor. Save it to go back to it.");
  }
});

// Files go one by one, so that each has its own limit and its own refusal.
element("upload")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if ("busy" in form.dataset) return;
  clearFaults(form);
  const [chosen, mostMb] = [[...form.elements.files.files], Number(form.dataset.mostMb)];
  const tooLarge = chosen.find((file) => file.size > mostMb * 1e6);
  const refuse = (message) => showFault(form, form, { messages: [message], field: "files" });
  if (!chosen.length) return refuse("Choose one or more files.");
  if (tooLarge) return refuse(`${tooLarge.name} has ${Math.ceil(tooLarge.size / 1e6)} MB; the limit is ${mostMb} MB.`);
  const bar = outcomeIn(form).appendChild(make("progress", { max: chosen.length, value: 0 }));
  setBusy(form, true);
  let reply;
  for (const file of chosen) {
    const query = { name: file.name, folder: form.elements.folder.value, replace: form.elements.replace.checked ? "yes" : "" };
    reply = await ask(addressOf("/do/upload", query), { method: "POST", body: file });
    if (reply.fault) break;
    bar.value += 1;
  }
  if (reply.fault && bar.value) reply.fault.messages.push(`The ${bar.value} before it were added.`);
  bar.remove();
  const said = chosen.length === 1 ? `Added ${reply.said}.` : `Added ${chosen.length} files.`;
  finish(form, form, reply.fault ? reply : { go: location.href, said });
});

files.forEach(paint);
show(fileNamed(memory.get("tab")) ?? files[0]);
review();
