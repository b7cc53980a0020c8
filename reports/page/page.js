"use strict";
// Sorts, filters and pages the tables. Data reaches the page only as text nodes, never as markup.

const PAGE_ROWS = 25;
const INFINITE = 1e300;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function digits(value, count) {
  if (Math.abs(value) >= INFINITE) return "∞";
  const rounded = Number(value.toPrecision(count)), size = Math.abs(rounded);
  return size && (size >= 1e6 || size < 1e-4) ? rounded.toExponential().replace("e+", "e") : String(rounded);
}

function duration(seconds) {
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e-3, "ms"] : [1e-6, "µs"];
  return `${digits(seconds / scale, 3)} ${unit}`;
}

function bar(from, to, className, text) {
  const [left, right] = [from, to].map((each) => 100 * Math.min(1, Math.max(0, each))).sort((a, b) => a - b);
  const fill = element("i", { className });
  Object.assign(fill.style, { left: `${left}%`, width: `${right - left}%` });
  return element("span", { className: "gauge" }, element("span", {}, text), element("span", { className: "bar" }, fill));
}

const percent = (value) => (value >= INFINITE ? "over" : value > 10 ? `${digits(value, 2)}×` : `${Math.round(100 * value)}%`);
const times = (value) => `${value.toFixed(2)}×`;

const SHOW = {
  number: (value) => digits(value, 3),
  input: (value) => element("span", { title: value }, digits(value, 5)),
  count: (value) => value.toLocaleString("en"),
  seconds: duration,
  percent,
  times,
  used: (value) => bar(0, value, value > 1 ? "bad" : "good", percent(value)),
  share: (value) => bar(0, value, "plain", percent(value)),
  ratio: (value) => bar(0.5, 0.5 + Math.log2(value) / 8, value < 1 ? "bad" : "good", times(value)),
  status: (value) => element("span", { className: `badge ${value}` }, value),
  explained: (value) => element("span", {}, ...value.split("\n").map((line) => element("div", {}, line))),
  lines: (value) => value.replaceAll(/(?<=\d) us\b/g, " µs"),
  device: (value) => element("span", { title: value }, value),
  id: (value) => element("span", {}, ...value.split(/(?<=\/)/).flatMap((part) => [part, element("wbr")])),
  cause: (value, anchor) => (anchor ? element("a", { href: `#${anchor}` }, value) : value),
};

class Table {
  constructor(root, columns) {
    this.columns = columns;
    this.count = columns[0].values.length;
    this.chosen = new Map(); // A column's name, and the position among its labels that rows must have.
    this.order = null;
    this.descending = false;
    // A menu of one value is no choice, and a column of one host says nothing.
    const single = (column) => column.labels?.length === 1;
    this.shown = columns.filter((each) => each.style !== "hidden" && !(each.name === "host" && single(each)));
    this.menus = new Map(columns.filter((x) => x.facet && x.labels && !single(x)).map((x) => [x.name, this.menu(x)]));

    this.search = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter by words" });
    this.search.oninput = () => this.select();
    this.clear = element("button", { type: "button", onclick: () => this.filter({}) }, "Clear");
    this.headings = this.shown.map((column) => this.heading(column));
    this.body = element("tbody");
    this.range = element("span", { className: "range", role: "status" });
    this.previous = element("button", { type: "button", onclick: () => this.draw(this.first - PAGE_ROWS) }, "Previous");
    this.next = element("button", { type: "button", onclick: () => this.draw(this.first + PAGE_ROWS) }, "Next");
    const table = element("table", {}, element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    root.append(
      element("div", { className: "controls" }, this.search, ...this.menus.values(), this.clear),
      element("div", { className: "scroll" }, table),
      element("div", { className: "pager" }, this.range, this.previous, this.next),
    );
    this.select();
  }

  column(name) {
    return this.columns.find((each) => each.name === name);
  }

  menu(column) {
    const options = column.labels.map((label, position) => new Option(label || "(none)", position));
    const menu = element("select", { ariaLabel: column.title }, new Option(`${column.title}: all`, ""), ...options);
    menu.onchange = () => {
      if (menu.value) this.chosen.set(column.name, Number(menu.value));
      else this.chosen.delete(column.name);
      this.select();
    };
    return menu;
  }

  heading(column) {
    const sort = () => {
      // Numbers are first wanted largest first.
      this.descending = this.order === column ? !this.descending : !column.labels;
      this.order = column;
      this.select();
    };
    const button = element("button", { type: "button", onclick: sort }, column.title);
    return element("th", { className: column.labels ? "" : "numeric" }, button);
  }

  filter(wanted) {
    this.search.value = "";
    this.chosen.clear();
    for (const [name, label] of Object.entries(wanted)) {
      const position = this.column(name)?.labels?.indexOf(label) ?? -1;
      if (position >= 0) this.chosen.set(name, position);
    }
    for (const [name, menu] of this.menus) menu.value = this.chosen.get(name) ?? "";
    this.select();
  }

  select() {
    let rows = Array.from({ length: this.count }, (_, row) => row);
    for (const [name, position] of this.chosen) {
      const { values } = this.column(name);
      rows = rows.filter((row) => values[row] === position);
    }
    for (const word of this.search.value.toLowerCase().split(/\s+/).filter(Boolean)) {
      const texts = this.shown.filter((column) => column.labels);
      const hits = texts.map((column) => column.labels.map((label) => label.toLowerCase().includes(word)));
      rows = rows.filter((row) => texts.some((column, index) => hits[index][column.values[row]]));
    }
    if (this.order) {
      const { values } = this.order, sign = this.descending ? -1 : 1;
      rows.sort((a, b) => (values[a] === null) - (values[b] === null) || sign * (values[a] - values[b]));
    }
    this.shown.forEach((column, index) => {
      this.headings[index].ariaSort = column !== this.order ? null : this.descending ? "descending" : "ascending";
    });
    this.clear.hidden = !this.chosen.size && !this.search.value;
    this.rows = rows;
    this.draw(0);
  }

  cell(column, row) {
    const valueOf = (each) => (each?.labels ? each.labels[each.values[row]] : each?.values[row]);
    const value = valueOf(column), className = `${column.style} ${column.labels ? "" : "numeric"}`;
    if (value === null || value === "") return element("td");
    return element("td", { className }, (SHOW[column.style] ?? String)(value, valueOf(this.column("anchor"))));
  }

  draw(first) {
    const rows = this.rows.slice(first, first + PAGE_ROWS), total = this.rows.length;
    this.first = first;
    this.body.replaceChildren(...rows.map((row) => element("tr", {}, ...this.shown.map((x) => this.cell(x, row)))));
    const [from, to, of] = [first + 1, first + rows.length, total].map(SHOW.count);
    this.range.textContent = total ? `${from}–${to} of ${of}` : "No row matches";
    this.previous.disabled = first === 0;
    this.next.disabled = first + PAGE_ROWS >= total;
    this.previous.hidden = this.next.hidden = total <= PAGE_ROWS;
  }
}

async function loadTables() {
  const text = atob(document.getElementById("data").textContent), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const roots = [...document.querySelectorAll("[data-table]")];
  return Object.fromEntries(roots.map((root) => [root.dataset.table, new Table(root, data[root.dataset.table])]));
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

async function copy(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text); // It stays selected where the page may not use the clipboard.
  await navigator.clipboard.writeText(text.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

const tables = loadTables();
reveal(location.hash);

document.addEventListener("click", async ({ target }) => {
  const link = target.closest("a[href^='#']"), chooser = target.closest("[data-filter]");
  if (link) reveal(link.hash);
  if (target.matches(".copy")) copy(target).catch(() => (target.textContent = "Selected"));
  if (target.id === "theme") {
    const root = document.documentElement;
    const dark = root.style.colorScheme ? root.style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.style.colorScheme = dark ? "light" : "dark";
  }
  if (chooser) {
    (await tables).cases.filter(JSON.parse(chooser.dataset.filter));
    document.getElementById("cases").scrollIntoView();
  }
});
