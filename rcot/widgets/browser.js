const PAGE = 10;
const COLUMNS = { video: "video", id: "id", query: "query", kind: "kind", outcome: "outcome", cause: "cause", rounds: "rounds", score: "" };

// Strings among the children become text nodes, so no row is ever read as markup.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function render({ model, el }) {
  const titles = { ...COLUMNS, score: model.get("figure") };
  const rows = model.get("rows").map((row, index) => ({ ...row, index }));
  const words = rows.map((row) => `${row.video} ${row.query}`.toLowerCase());
  const collator = new Intl.Collator(undefined, { numeric: true });
  const order = (a, b) => (typeof (a ?? b) === "string" ? collator.compare(a, b) : (a ?? -1) - (b ?? -1));
  let [key, sign, page, shown, cause] = ["score", 1, 0, [], ""];

  const search = make("input", { type: "search" });
  const [low, high] = [0, 1].map((value) => make("input", { type: "number", min: 0, max: 1, step: 0.05, value }));
  const menus = ["kind", "outcome", "rounds"].map((name) => {
    const values = [...new Set(rows.map((row) => row[name]))].filter((v) => v !== null && v !== "").sort(order);
    const options = values.map((value) => make("option", { value }, String(value)));
    return make("select", { name, ariaLabel: name }, make("option", { value: "" }, "all"), ...options);
  });
  const fields = [["search", search], ...menus.map((menu) => [menu.name, menu]), [`${titles.score} from`, low], ["to", high]];
  const filters = make("div", { className: "bar", oninput: update }, ...fields.map((pair) => make("label", {}, ...pair)));

  const causes = Object.entries(model.get("causes")).flatMap(([value, title]) => {
    const number = rows.filter((row) => row.cause === value).length;
    const onclick = () => {
      cause = cause === value ? "" : value;
      update();
      if (cause) body.firstChild?.click();
    };
    return number ? [make("button", { value, title, onclick }, `${value} (${number})`)] : [];
  });
  const failures = make("div", { className: "bar" }, causes.length ? "Failures by cause" : "", ...causes);

  const heads = Object.entries(titles).map(([name, title]) => {
    const onclick = () => {
      [key, sign] = [name, name === key ? -sign : 1];
      update();
    };
    return make("th", { className: name }, make("button", { onclick }, title));
  });
  const body = make("tbody");
  const turn = (by) => {
    page += by;
    draw();
  };
  const previous = make("button", { onclick: () => turn(-1) }, "Previous");
  const next = make("button", { onclick: () => turn(1) }, "Next");
  const count = make("span", { role: "status" });

  function update() {
    const text = search.value.trim().toLowerCase();
    const [from, to] = [Number(low.value || 0), Number(high.value || 1)];
    shown = rows.filter(
      (row) =>
        words[row.index].includes(text) &&
        (!cause || row.cause === cause) &&
        menus.every((menu) => !menu.value || String(row[menu.name]) === menu.value) &&
        (row.score === null ? from <= 0 : from <= row.score && row.score <= to),
    );
    shown.sort((a, b) => sign * order(a[key], b[key]));
    Object.keys(COLUMNS).forEach((name, i) => {
      heads[i].ariaSort = name !== key ? "none" : sign > 0 ? "ascending" : "descending";
    });
    for (const button of causes) button.ariaCurrent = button.value === cause;
    page = 0;
    draw();
  }

  function line(row) {
    const cells = Object.keys(COLUMNS).map((name) => {
      const text = String((name === "score" ? row.score?.toFixed(3) : row[name]) ?? "");
      return make("td", { className: name, title: text, dir: "auto" }, text);
    });
    const element = make("tr", { tabIndex: 0 }, ...cells);
    element.dataset.index = row.index;
    element.onclick = () => {
      model.set("selected", row.index);
      model.save_changes();
    };
    element.onkeydown = (event) => {
      if (event.key === "Enter" || event.key === " ") element.click();
      else if (event.key === "ArrowDown") element.nextSibling?.focus();
      else if (event.key === "ArrowUp") element.previousSibling?.focus();
      else return;
      event.preventDefault();
    };
    return element;
  }

  function mark() {
    for (const element of body.children) element.ariaCurrent = Number(element.dataset.index) === model.get("selected");
  }

  function draw() {
    const [first, end] = [page * PAGE, Math.min((page + 1) * PAGE, shown.length)];
    body.replaceChildren(...shown.slice(first, end).map(line));
    mark();
    [previous.disabled, next.disabled] = [page === 0, end >= shown.length];
    const scores = shown.map((row) => row.score).filter((score) => score !== null);
    const mean = scores.length ? `, mean ${titles.score} ${(scores.reduce((a, b) => a + b) / scores.length).toFixed(3)}` : "";
    count.textContent = shown.length ? `${first + 1} to ${end} of ${shown.length}${mean}` : "No row matches";
  }

  const table = make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body);
  el.classList.add("rcot-widget");
  el.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the keys for itself
  el.append(failures, filters, make("div", { className: "wide" }, table), make("div", { className: "bar" }, previous, next, count));
  model.on("change:selected", mark);
  update();
}

export default { render };
