const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "g", "image", "rect", "line", "circle", "text"].includes(tag);
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children);
  return element;
}

// The page only moves boxes. Every score comes from the kernel, and so from rcot.rewards.
function render({ model, el }) {
  const { picture, width, height, true: truth } = model.get("_scene");
  const unit = Math.max(width, height) / 100;
  const boxes = () => model.get("_boxes");
  const centre = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];
  const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
  const rect = ([x0, y0, x1, y1], kind) => make("rect", { class: kind, x: x0, y: y0, width: x1 - x0, height: y1 - y0 });
  const label = (x, y, text) => make("text", { x, y: clamp(y, 4 * unit, height), "font-size": 4 * unit, "stroke-width": unit }, text);

  const [lines, movable, report] = [make("g"), make("g"), make("div", { role: "status" })];
  const fixed = truth.map((box, i) => make("g", { class: "true" }, rect(box, "halo"), rect(box, "box"), label(box[0], box[3] + 4.5 * unit, `T${i + 1}`)));
  const svg = make("svg", { viewBox: `0 0 ${width} ${height}` }, make("image", { href: picture, width, height }), ...fixed, lines, movable);

  function save(all) {
    model.set("_boxes", all);
    model.save_changes();
  }

  function change(i, [x0, y0, x1, y1], dx, dy, resize) {
    [dx, dy] = resize
      ? [clamp(dx, x0 + unit - x1, width - x1), clamp(dy, y0 + unit - y1, height - y1)]
      : [clamp(dx, -x0, width - x1), clamp(dy, -y0, height - y1)];
    save(boxes().with(i, resize ? [x0, y0, x1 + dx, y1 + dy] : [x0 + dx, y0 + dy, x1 + dx, y1 + dy]));
  }

  function handle(i) {
    const group = make("g", { class: "predicted", tabindex: 0, role: "button", "aria-label": `Predicted box ${i + 1}` });
    const place = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    group.onpointerdown = (down) => {
      const [start, box, resize] = [place(down), boxes()[i], down.target.classList.contains("corner")];
      group.setPointerCapture(down.pointerId);
      group.onpointermove = (event) => change(i, box, place(event).x - start.x, place(event).y - start.y, resize);
      group.onlostpointercapture = () => {
        group.onpointermove = null;
        group.focus();
      };
    };
    group.onkeydown = (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      change(i, boxes()[i], ...ARROWS[event.key].map((by) => by * unit), event.shiftKey);
    };
    return group;
  }

  function draw() {
    // A box keeps its element, or it would lose the pointer and the focus as it moves.
    if (movable.children.length !== boxes().length) movable.replaceChildren(...boxes().map((_, i) => handle(i)));
    boxes().forEach((box, i) => {
      const [cx, cy] = centre(box);
      const corner = rect([box[2] - unit, box[3] - unit, box[2] + 1.5 * unit, box[3] + 1.5 * unit], "corner");
      const parts = [rect(box, "halo"), rect(box, "box"), make("circle", { cx, cy, r: 0.7 * unit }), corner];
      movable.children[i].replaceChildren(...parts, label(box[0], box[1] - unit, `P${i + 1}`));
    });
    const { scores, pairs, reward, in_order, boxes: scored } = model.get("_result");
    const stale = JSON.stringify(scored) !== JSON.stringify(boxes());
    report.ariaBusy = stale;
    const matched = pairs.filter(([p]) => boxes()[p]);
    lines.replaceChildren(
      ...matched.map(([p, t]) => {
        const [[x1, y1], [x2, y2]] = [centre(boxes()[p]), centre(truth[t])];
        return make("line", { x1, y1, x2, y2 });
      }),
    );
    const cell = (score, p, t) => {
      const chosen = pairs.some((pair) => pair[0] === p && pair[1] === t);
      return make("td", { class: chosen ? "matched" : "" }, score.toFixed(2) + (chosen ? " ✓" : ""));
    };
    const head = make("tr", {}, make("th", {}, "score"), ...truth.map((_, t) => make("th", {}, `T${t + 1}`)));
    const rows = scores.map((row, p) => make("tr", {}, make("th", {}, `P${p + 1}`), ...row.map((score, t) => cell(score, p, t))));
    report.replaceChildren(
      make("p", { class: "reward" }, stale ? "Waiting for the kernel…" : `Hungarian reward ${reward.toFixed(3)}`),
      make("p", {}, `In the order written it would be ${in_order.toFixed(3)}.`),
      make("table", {}, head, ...rows),
    );
  }

  const actions = {
    "Add a box": () => save([...boxes(), [0.4 * width, 0.4 * height, 0.6 * width, 0.6 * height]]),
    "Remove the last": () => save(boxes().slice(0, -1)),
    "Reverse the order": () => save(boxes().toReversed()),
  };
  const buttons = Object.entries(actions).map(([text, onclick]) => Object.assign(make("button", {}, text), { onclick }));
  const help = "Drag a predicted box (P) or its corner. Arrow keys move it, and resize it with Shift. True boxes (T) are dashed, and ✓ marks the matching.";
  el.classList.add("rcot-widget", "rcot-reward");
  el.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the keys for itself
  el.append(svg, make("div", {}, report, make("div", { class: "bar" }, ...buttons), make("p", {}, help)));
  model.on("change:_boxes", draw);
  model.on("change:_result", draw);
  draw();
}

export default { render };
