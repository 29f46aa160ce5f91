// Links the three views: program structure, source and data dependence.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * A button that stays pressed until another in its group is.
 * @param {string} group
 * @param {() => void} action
 * @param {(Node | string)[]} children
 */
function choice(group, action, ...children) {
  const button = element("button", { type: "button" }, ...children);
  button.onclick = () => {
    for (const other of byId(group).querySelectorAll("button")) other.ariaPressed = `${other === button}`;
    action();
  };
  return button;
}

/** @type {Model} */
const model = JSON.parse(byId("data").textContent);
const stage = new Stage(/** @type {HTMLCanvasElement} */ (byId("picture")), showPicked);
/** @type {Picture} */
let shown;

/**
 * @param {Loop[]} loops
 * @returns {HTMLElement}
 */
function loopTree(loops) {
  const items = loops.map((loop) => {
    const status = loop.parallel ? "parallel" : "serial";
    const tags = [status, ...loop.remedies.map((remedy) => remedy.name)].join(", ");
    const tag = element("span", { className: `tag ${status}` }, tags);
    const button = choice("structure", () => showLoop(loop), `${loop.lines[0]}: ${loop.heading}`, tag);
    return element("li", {}, button, loopTree(loop.inner));
  });
  return element("ul", {}, ...items);
}

/** @param {Loop} loop */
function showLoop(loop) {
  const file = model.files[loop.file];
  const showOriginal = () => {
    showSource(file.name, file.lines, loop.lines);
    showPicture(loop.picture, loop.verdict);
  };
  /** @param {Remedy} remedy */
  const showRemedy = (remedy) => {
    showSource(`After ${remedy.name}`, remedy.code, [1, remedy.code.length]);
    showPicture(remedy.picture, `${remedy.pattern} ${remedy.gain} `, element("code", {}, remedy.command));
  };
  const original = choice("versions", showOriginal, "as written");
  const remedies = loop.remedies.map((remedy) => choice("versions", () => showRemedy(remedy), remedy.name));
  byId("title").textContent = `Data dependence in ${loop.heading}, line ${loop.lines[0]}`;
  byId("versions").replaceChildren(original, ...remedies);
  original.click();
}

/**
 * @param {string} title
 * @param {string[]} lines
 * @param {[number, number]} chosen
 */
function showSource(title, lines, [first, last]) {
  byId("file").textContent = title;
  byId("source").replaceChildren();
  lines.forEach((text, index) => {
    const row = element("div", { className: first <= index + 1 && index < last ? "chosen" : "" }, text);
    row.dataset.line = `${index + 1}`;
    byId("source").append(row);
  });
  byId("source").children[first - 1]?.scrollIntoView({ block: "center", inline: "start" });
}

/**
 * @param {Picture} picture
 * @param {(Node | string)[]} verdict
 */
function showPicture(picture, ...verdict) {
  shown = picture;
  /** @type {Choices} */
  const choices = { hidden: new Set(), axes: picture.variables.map((_, index) => busiestAxes(picture, index)) };
  const redraw = () => {
    stage.show(layOut(picture, choices));
    showPicked(undefined);
  };
  const levels = picture.levels.map((name, level) => {
    const box = element("input", { type: "checkbox", checked: true });
    box.onchange = () => {
      choices.hidden[box.checked ? "delete" : "add"](level);
      redraw();
    };
    return element("label", {}, box, `loop ${name}`);
  });
  const axes = picture.variables.flatMap(({ name, rank }, variable) => {
    if (rank < 3) return [];
    const menu = element("select", {});
    for (let x = 0; x < rank; x++) {
      for (let y = x + 1; y < rank; y++) menu.add(new Option(`${x + 1} and ${y + 1}`, JSON.stringify([x, y])));
    }
    menu.value = JSON.stringify(choices.axes[variable]);
    menu.onchange = () => {
      choices.axes[variable] = JSON.parse(menu.value);
      redraw();
    };
    return [element("label", {}, `axes of ${name} `, menu)];
  });
  byId("controls").replaceChildren(...[...levels, ...axes].flatMap((label) => [label, " "]));
  byId("verdict").replaceChildren(...verdict);
  byId("notes").textContent = picture.notes.join(" ");
  redraw();
}

/**
 * The two dimensions along which the most elements are used. A vector runs along y.
 * @param {Picture} picture
 * @param {number} variable
 * @returns {[number, number]}
 */
function busiestAxes(picture, variable) {
  const accesses = picture.accesses.filter((access) => access.variable === variable);
  /** @type {(dimension: number) => number} */
  const used = (dimension) => new Set(accesses.map((access) => access.subscripts[dimension])).size;
  const dimensions = [...Array(picture.variables[variable].rank).keys()];
  const [a, b] = dimensions.sort((a, b) => used(b) - used(a));
  return b === undefined ? [1, 0] : [Math.min(a, b), Math.max(a, b)];
}

/** @param {Solid | undefined} solid */
function showPicked(solid) {
  for (const row of document.querySelectorAll(".picked")) row.classList.remove("picked");
  if (!solid) {
    byId("picked").textContent = "Drag to turn, scroll to zoom, and click a cube or a pole to see its statement.";
    return;
  }
  const lines = solid.accesses.slice(0, 2).map((access) => {
    const row = byId("source").children[access.line - 1];
    row?.classList.add("picked");
    row?.scrollIntoView({ block: "nearest", inline: "start" });
    const subscripts = access.subscripts.length > 0 ? `(${access.subscripts})` : "";
    const what = `${access.writes ? "writes" : "reads"} ${shown.variables[access.variable].name}${subscripts}`;
    const when = shown.moments[access.moment].map(([level, , value]) => `, ${shown.levels[level]} = ${value}`);
    return `Line ${access.line} ${what}${when.join("")}:  ${row?.textContent.trim() ?? ""}`;
  });
  const more = solid.accesses.length > 2 ? `, the first 2 of ${solid.accesses.length} accesses` : "";
  byId("picked").replaceChildren(element("b", {}, nameOf(solid.kind)), `${more}\n${lines.join("\n")}`);
}

/** @param {string} kind */
function nameOf(kind) {
  return { flow: "flow dependence", anti: "anti-dependence" }[kind] ?? kind;
}

document.title = `${model.files[0].name} - adetran view`;
for (const [kind, colour] of Object.entries(COLOURS)) {
  const key = element("span", {}, nameOf(kind));
  key.style.borderColor = `rgb(${colour})`;
  byId("legend").append(key, " ");
}
for (const unit of model.units) {
  byId("structure").append(element("details", { open: true }, element("summary", {}, unit.name), loopTree(unit.loops)));
}
const firstLoop = document.querySelector("button:has(.serial)") ?? document.querySelector("button");
if (firstLoop instanceof HTMLElement) {
  firstLoop.click();
} else {
  showSource(model.files[0].name, model.files[0].lines, [0, 0]);
  byId("verdict").textContent = "The program has no loops.";
}
