// The status page. All that is shown is in the URL's fragment, so each view can be linked to.
// Text reaches the document only as text nodes.

const REFRESH_MS = 5000;
const TIMEOUT_MS = 30000;
const TYPING_MS = 200;
const UNKNOWN = "–";
const SVG = "http://www.w3.org/2000/svg";

const byId = (id) => document.getElementById(id);
const view = () => new URLSearchParams(location.hash.slice(1));

function fill(node, attributes, children) {
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children.flat().filter(Boolean));
  return node;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(SVG, tag), attributes, children);
const span = (style, ...children) => html("span", { class: style }, ...children);
const badge = (style, text = style) => span(`badge ${style}`, text);
const code = (text) => html("code", {}, text);
const paragraph = (style, text) => text && html("p", { class: style }, text);
const heading = (title, ...rest) =>
  html("div", { class: "heading" }, html("h2", {}, title), ...rest);

/** The present view with some parameters changed; an empty one is removed. */
function linkTo(changes) {
  const parameters = view();
  for (const [name, value] of Object.entries(changes)) {
    value ? parameters.set(name, value) : parameters.delete(name);
  }
  return `#${parameters}`;
}

const FIRST_PAGES = { groups_after: "", queries_after: "" };
const explainLink = (query) => html("a", { href: linkTo({ query }) }, code(query));

const count = (value) => value.toLocaleString("en");
const rounded = (value) =>
  Math.abs(value) < 1000 ? Number(value.toPrecision(4)) : Math.round(value);
const number = (value) => (value === null ? UNKNOWN : String(rounded(value)));
// Rounded down, so that only full coverage reads as 100%.
const percent = (share) => (share === null ? UNKNOWN : `${Math.floor(share * 100 + 1e-9)}%`);

function duration(seconds) {
  if (seconds === null) return UNKNOWN;
  if (Math.abs(seconds) < 120) return `${seconds.toFixed(1)} s`;
  return Math.abs(seconds) < 7200
    ? `${Math.round(seconds / 60)} min`
    : `${Math.round(seconds / 3600)} h`;
}

const labelText = (labels) =>
  Object.entries(labels)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(", ");

const stateCounts = (counts) =>
  Object.entries(counts).flatMap(([state, n], index) => [
    index > 0 && ", ",
    span(state === "fresh" ? "" : state, `${count(n)} ${state}`),
  ]);

/** Each column is [title, style, cell of a row]. */
function table(rows, columns) {
  const line = (cells) => html("tr", {}, cells);
  return (
    rows.length > 0 &&
    html(
      "table",
      {},
      html("thead", {}, line(columns.map(([title, style]) => html("th", { class: style }, title)))),
      html(
        "tbody",
        {},
        rows.map((row) =>
          line(columns.map(([, style, cell]) => html("td", { class: style }, cell(row)))),
        ),
      ),
    )
  );
}

/** The scale always includes 0. A time without a value is a gap. */
function chart(values) {
  const [width, height, margin] = [160, 26, 2];
  const known = values.filter((value) => value !== null);
  const [least, most] = [Math.min(0, ...known), Math.max(0, ...known)];
  const x = (index) => margin + (index * (width - 2 * margin)) / (values.length - 1);
  const y = (value) =>
    height - margin - ((value - least) / (most - least || 1)) * (height - 2 * margin);
  let [line, area] = ["", ""];
  values.forEach((value, index) => {
    if (value === null) return;
    const point = `${x(index)},${y(value)}`;
    const [isFirst, isLast] = [index - 1, index + 1].map((next) => (values[next] ?? null) === null);
    line += `${isFirst ? `M${point}` : ""}L${point}`;
    area += `${isFirst ? `M${x(index)},${y(0)}` : ""}L${point}${isLast ? `V${y(0)}Z` : ""}`;
  });
  const range = known.length
    ? `${number(Math.min(...known))} to ${number(Math.max(...known))}`
    : "no values";
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img" },
    svg("title", {}, range),
    svg("path", { class: "area", d: area }),
    svg("path", { class: "line", d: line }),
  );
}

function showUpstream({ protocol, skew, replicas }) {
  const hasAnswered = replicas.some((replica) => replica.answered !== null);
  const clock =
    skew === 0
      ? "clocks agree within a second"
      : span(
          "degraded",
          `its clock is ${duration(Math.abs(skew))} ${skew > 0 ? "ahead" : "behind"}`,
        );
  show(
    "upstream",
    heading("Upstream", span("quiet", protocol, hasAnswered && " · ", hasAnswered && clock)),
    table(replicas, [
      ["Health", "", (replica) => badge(replica.health)],
      [
        "Replica",
        "wide",
        (replica) => [
          code(replica.url),
          replica.current && replicas.length > 1 && span("quiet", " in use"),
          replica.error && span("cause down", replica.error),
        ],
      ],
      [
        "Last answer",
        "number",
        ({ answered }) => (answered === null ? "never" : `${duration(answered)} ago`),
      ],
    ]),
  );
}

function showStandings(standings) {
  const chosen = view().get("standing") ?? "";
  const total = Object.values(standings).reduce((sum, n) => sum + n);
  show(
    "standings",
    [["", total], ...Object.entries(standings)].map(([standing, n]) =>
      html(
        "a",
        {
          href: linkTo({ standing, ...FIRST_PAGES }),
          ...(standing === chosen && { "aria-current": "true" }),
        },
        span(n > 0 ? standing : "quiet", `${count(n)} ${standing || "in all"}`),
      ),
    ),
  );
}

function showPage(id, title, { total, offset, next, rows }, none, columns) {
  const isPart = rows.length < total;
  const isFiltered = view().has("filter") || view().has("standing");
  const turn = (text, after) => html("a", { href: linkTo({ [`${id}_after`]: after }) }, text);
  const extent = `${count(offset + 1)}–${count(offset + rows.length)} of ${count(total)}, worst first`;
  show(
    id,
    heading(
      title,
      isPart && rows.length > 0 && span("quiet", extent),
      html("nav", {}, offset > 0 && turn("First page", ""), next && turn("Next page", next)),
    ),
    table(rows, columns) || paragraph("quiet", isFiltered || isPart ? "Nothing matches." : none),
  );
}

/** A refusal starts by naming a group, which is left out if it is the row's own. */
function cause({ refusal, labels }) {
  const [, signal, rest] = /^signal ([^{ ]+).*? is refused: (.*)$/s.exec(refusal ?? "") ?? [];
  return refusal && span("cause quiet", signal === labels.__name__ ? rest : refusal);
}

function showOverview({ upstream, standings, groups, queries, history_span }) {
  showUpstream(upstream);
  showStandings(standings);
  showPage("groups", "Signals", groups, "No signal is configured.", [
    ["Standing", "", (group) => badge(group.standing)],
    ["Group", "wide", (group) => [explainLink(group.name), cause(group)]],
    ["Value", "number", (group) => html("b", {}, number(group.value))],
    ["Age", "number", (group) => duration(group.age)],
    ["Coverage", "number", (group) => percent(group.coverage)],
    ["Backends", "", (group) => stateCounts(group.counts)],
    [`Last ${duration(history_span).replace(".0", "")}`, "", (group) => (group.history ? chart(group.history) : UNKNOWN)],
  ]);
  showPage("queries", "Guarded queries", queries, "No query has been passed through lately.", [
    ["Outcome", "", (query) => badge(query.standing, query.outcome)],
    ["Query", "wide", (query) => explainLink(query.query)],
    ["Age", "number", (query) => duration(query.age)],
    ["Coverage", "number", (query) => percent(query.coverage)],
    ["Polls", "number", (query) => count(query.polls)],
    ["Last poll", "number", (query) => `${duration(query.polled)} ago`],
  ]);
}

const steps = (lines) =>
  lines.length > 0 &&
  html(
    "ol",
    {},
    lines.map((line) => html("li", {}, line)),
  );

function backendTable({ backends, backend_count, shared_labels }) {
  const isWeighted = backends.some((backend) => backend.weight !== 1);
  const [shared, unshown] = [labelText(shared_labels), backend_count - backends.length];
  return [
    table(backends, [
      ["State", "", (backend) => badge(backend.state)],
      [
        "Backend",
        "wide",
        ({ labels, reason }) => [code(labelText(labels)), reason && span("cause quiet", reason)],
      ],
      ["Value", "number", (backend) => number(backend.value)],
      ...(isWeighted ? [["Weight", "number", (backend) => number(backend.weight)]] : []),
      ["Age", "number", (backend) => duration(backend.age)],
      ["Target", "", (backend) => backend.target ?? UNKNOWN],
    ]),
    unshown > 0 && paragraph("quiet", `And ${count(unshown)} more, none in a worse state.`),
    shared && paragraph("quiet", ["All have ", code(shared)]),
  ];
}

function groupSection(group, operandOf) {
  const facts = [
    group.value !== null && html("b", {}, number(group.value)),
    group.age !== null && span("quiet", `${duration(group.age)} old`),
    span("quiet", stateCounts(group.counts)),
    operandOf && span("quiet", "part of ", code(operandOf)),
  ];
  return html(
    "section",
    {},
    heading(explainLink(group.name), badge(group.standing), facts),
    cause(group),
    backendTable(group),
    steps(group.steps),
  );
}

function selectorSections(selector) {
  const title = code(selector.selector);
  if (selector.note) {
    return html(
      "section",
      {},
      heading(title, badge("absent", selector.presence)),
      paragraph("", selector.note),
    );
  }
  if (!selector.groups) {
    return html(
      "section",
      {},
      heading(title, span("quiet", stateCounts(selector.counts))),
      backendTable(selector),
    );
  }
  const unshown = selector.group_count - selector.groups.length;
  return [
    ...selector.groups.map((group) => groupSection(group, selector.operand_of)),
    unshown > 0 &&
      html(
        "section",
        { class: "quiet" },
        title,
        ` has ${count(unshown)} more groups, none worse. Add a label to see one.`,
      ),
  ];
}

function answerText({ status, error, elements, value, age }) {
  if (error) return status === null ? "No verdict" : `Status ${status}`;
  const result =
    elements === 0
      ? "Empty, which a scaler reads as 0"
      : elements > 1
        ? `${count(elements)} elements, where a scaler needs one`
        : value === null
          ? "Not a finite number"
          : number(value);
  return age === null ? result : `${result}, ${duration(age)} old`;
}

function showExplanation({ query, answer, selectors, steps: lines }) {
  const styles = { signal: "ok", passed: "ok", held: "held", unguarded: "degraded" };
  show(
    "explanation",
    html(
      "section",
      {},
      heading(
        code(query),
        badge(styles[answer.outcome] ?? "refused", answer.outcome),
        html("nav", {}, html("a", { href: linkTo({ query: "" }) }, "Back to the overview")),
      ),
      paragraph("answer", answerText(answer)),
      paragraph("refused", answer.error),
      steps(lines),
    ),
    selectors.flatMap(selectorSections),
  );
}

/** Replaces what is in an element. A link that had the keyboard's focus keeps it. */
function show(id, ...children) {
  const parent = byId(id);
  const focused = parent.contains(document.activeElement) && document.activeElement.href;
  parent.replaceChildren(...children.flat().filter(Boolean));
  [...parent.querySelectorAll("a")]
    .find((link) => link.href === focused)
    ?.focus({ preventScroll: true });
}

async function get(path, parameters) {
  // Resolved by hand, because fetch() rejects a page's URL that holds a user and a password.
  const url = new URL(`${path}?${parameters}`, location.origin + location.pathname);
  const reply = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = await reply.json().catch(() => ({}));
  if (!body.data) throw new Error(body.error ?? `status ${reply.status}`);
  return body.data;
}

let latest = 0; // the load that may still show its result
let timer;

async function load() {
  clearTimeout(timer);
  const mine = ++latest;
  const query = view().get("query");
  try {
    const data = await (query
      ? get("api/v1/explain", new URLSearchParams({ query }))
      : get("api/v1/overview", view()));
    if (mine !== latest) return;
    (query ? showExplanation : showOverview)(data);
    byId("updated").textContent = new Date(data.time * 1000).toLocaleTimeString();
    byId("failure").hidden = true;
  } catch (error) {
    if (mine !== latest) return;
    byId("failure").textContent = `Not up to date: ${error.message}`;
    byId("failure").hidden = false;
  }
  byId("overview").hidden = Boolean(query);
  byId("explanation").hidden = !query;
  timer = setTimeout(refresh, REFRESH_MS);
}

/** A hidden tab costs freshet nothing, and text that is being copied stays in its place. */
function refresh() {
  if (byId("live").checked && !document.hidden && getSelection().isCollapsed) {
    load();
  } else {
    timer = setTimeout(refresh, REFRESH_MS / 10);
  }
}

function navigate() {
  const query = view().get("query") ?? "";
  byId("query").value = query;
  if (document.activeElement !== byId("filter")) byId("filter").value = view().get("filter") ?? "";
  if (query) show("explanation");
  load();
}

let typing;
byId("filter").addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(
    () => location.replace(linkTo({ filter: target.value.trim(), ...FIRST_PAGES })),
    TYPING_MS,
  );
});
byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const link = linkTo({ query: byId("query").value });
  link === location.hash ? load() : location.assign(link);
});
addEventListener("hashchange", navigate);
navigate();
