// Draws the trial that is chosen, from the data in the page. All text goes in as text.
const chooser = document.getElementById("chooser");
const { columns, kinds, people } = JSON.parse(document.getElementById("trials").textContent);
const [who, which] = chooser.querySelectorAll("select");
const picture = chooser.querySelector("svg");
const AREAS = ["#9fb4cc", "#f2a65a", "#c792ea", "#6fd3e0", "#f07a8c"];
const TARGET = "#19d46b";
const CLICKS = [TARGET, "#ff5370", "#ffffff"];

function add(parent, name, attributes, text) {
  const element = document.createElementNS(picture.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

function* inRuns(numbers, length) {
  for (let first = 0; first < numbers.length; first += length) yield numbers.slice(first, first + length);
}

function draw() {
  const [, cells, leftOut, places, fixations, clicks, areas] = people[who.selectedIndex][1][which.selectedIndex];
  const [width, height, x, y, radius, ...target] = places;
  const size = width > 0 ? [width, height] : [1024, 768];
  const unit = Math.max(...size) / 460;
  const colourOf = (kind) => (kinds[kind] === "target" ? TARGET : AREAS[kind % AREAS.length]);
  const frame = (x, y, width, height, stroke) =>
    add(picture, "rect", { x: x - width / 2, y: y - height / 2, width, height, stroke, "stroke-width": 1.5 * unit });
  const cross = (x, y, stroke) =>
    add(picture, "path", {
      d: "M-6-6 6 6M-6 6 6-6", stroke, "stroke-width": 2, transform: `translate(${x} ${y}) scale(${unit})`,
    });

  picture.replaceChildren();
  picture.setAttribute("viewBox", `0 0 ${size[0]} ${size[1]}`);
  for (const area of inRuns(areas, 5)) frame(...area.slice(0, 4), colourOf(area[4]));
  if (target[2] > 0 && !areas.length) frame(...target, TARGET);
  const looks = [...inRuns(fixations, 3)];
  const points = looks.map(([x, y]) => `${x},${y}`).join(" ");
  add(picture, "polyline", { points, stroke: "#ffe14d", "stroke-width": unit, opacity: 0.7 });
  looks.forEach(([x, y, kind], number) => {
    const mark = add(picture, "g", { class: "fixation", transform: `translate(${x} ${y}) scale(${unit})` });
    if (kind >= 0) add(mark, "circle", { r: 10 }).style.fill = colourOf(kind);
    add(mark, "circle", { r: 6.3 });
    add(mark, "text", {}, number);
  });
  for (const [x, y, outcome] of inRuns(clicks, 3)) cross(x, y, CLICKS[outcome]);
  if (x !== -1 || y !== -1) cross(x, y, CLICKS[1]);
  if (radius > 0) add(picture, "circle", { cx: x, cy: y, r: radius, stroke: CLICKS[1], "stroke-width": 1.5 * unit });

  const facts = columns.map((name, place) => [name, cells[place]]).filter(([, cell]) => cell);
  if (leftOut) facts.push(["left out", leftOut]);
  const body = chooser.querySelector("tbody");
  body.replaceChildren();
  for (const fact of facts) {
    const row = body.insertRow();
    for (const text of fact) row.insertCell().textContent = text;
  }
  const shown = [...inRuns(areas, 5), ...looks].map((each) => each.at(-1)).filter((kind) => kind >= 0);
  for (const kind of new Set(shown)) {
    const row = body.insertRow();
    row.insertCell().appendChild(document.createElement("i")).style.background = colourOf(kind);
    row.insertCell().textContent = kinds[kind];
  }
}

function listTrials(wanted) {
  const numbers = people[who.selectedIndex][1].map(([number]) => number);
  which.replaceChildren(...numbers.map((number) => new Option(number)));
  which.selectedIndex = Math.max(0, numbers.indexOf(Number(wanted)));
  draw();
}

who.replaceChildren(...people.map(([id]) => new Option(id, id)));
who.onchange = () => listTrials(which.value);
which.onchange = draw;
for (const button of chooser.querySelectorAll("button")) {
  button.onclick = () => {
    which.selectedIndex = Math.min(which.length - 1, Math.max(0, which.selectedIndex + Number(button.value)));
    draw();
  };
}
document.addEventListener("click", ({ target }) => {
  if (!people.some(([id]) => id === target.dataset?.participant)) return;
  who.value = target.dataset.participant;
  listTrials(target.dataset.trial);
});
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));
if (people.length) listTrials();
