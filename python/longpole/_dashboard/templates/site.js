// A point that stands for a run carries that run's id, if the run has a page.
const isRun = (id) => /^[0-9a-f]{16}$/.test(id);
const openRun = (id) => isRun(id) && location.assign(`${document.body.dataset.root}run/${id}.html`);

function chooseRun(plot, step) {
  const axis = plot._fullLayout.xaxis;
  const [low, high] = axis.range.map((end) => axis.r2l(end));
  const points = plot.data.flatMap((trace, curveNumber) => (trace.customdata ?? []).map((id, pointNumber) => (
    { id, curveNumber, pointNumber, x: trace.x[pointNumber], subplot: `x${trace.yaxis ?? "y"}` }
  )));
  const shown = points.filter(({ id, x }) => isRun(id) && low <= axis.r2l(x) && axis.r2l(x) <= high);
  const runs = [...new Map(shown.reverse().map((point) => [point.id, point])).values()];
  runs.sort((a, b) => axis.r2l(a.x) - axis.r2l(b.x));
  const place = runs.findIndex(({ id }) => id === plot.chosen?.id);
  const next = place < 0 ? runs.at(step > 0 ? 0 : -1) : runs[place + step];
  if (next) Plotly.Fx.hover(plot, [plot.chosen = next], next.subplot);
  return Boolean(next);
}

for (const plot of plots) {
  const runOf = (event) => event.points.map((point) => point.customdata).find(isRun);
  plot.addEventListener("drawn", () => {
    plot.on("plotly_click", (event) => openRun(runOf(event)));
    plot.on("plotly_hover", (event) => plot.classList.toggle("pointing", Boolean(runOf(event))));
    plot.on("plotly_unhover", () => plot.classList.remove("pointing"));
  });
  // Beyond the last run that is shown, an arrow moves the axis.
  plot.addEventListener("keydown", (event) => {
    const step = !event.altKey && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && chooseRun(plot, step)) event.preventDefault();
    if (event.key === "Enter") openRun(plot.chosen?.id);
  });
}

// The map is one tab stop, and the arrows move within it.
const map = document.querySelector(".map");
const mapRows = () => [...map.querySelectorAll("tr:not([hidden])")]
  .map((row) => [...row.querySelectorAll("a[href]")]).filter((links) => links.length);

function setMapStop(stop) {
  for (const link of map.querySelectorAll("a[href]")) link.tabIndex = link === stop ? 0 : -1;
}

map?.addEventListener("keydown", (event) => {
  const rows = mapRows();
  const row = rows.findIndex((links) => links.includes(event.target));
  const links = rows[row];
  const place = links.indexOf(event.target);
  const distance = (link) => Math.abs(link.getBoundingClientRect().x - event.target.getBoundingClientRect().x);
  const nearest = (others) => others?.toSorted((a, b) => distance(a) - distance(b))[0];
  const next = {
    ArrowLeft: links[place - 1], ArrowRight: links[place + 1], Home: links[0], End: links.at(-1),
    ArrowUp: nearest(rows[row - 1]), ArrowDown: nearest(rows[row + 1]),
  }[event.key];
  if (!next || event.altKey) return;
  event.preventDefault();
  setMapStop(next);
  next.focus();
});

// The cookie has the token by now, and an address that is shared must not.
function setQuery(name, value) {
  const address = new URL(location);
  if (value) address.searchParams.set(name, value);
  else address.searchParams.delete(name);
  history.replaceState(null, "", address);
  // What is downloaded or turned to is what is shown.
  for (const link of document.querySelectorAll(".actions [download], .pages a, .filter a")) link.search = address.search;
}
setQuery("token", null);

// Typing filters this page. Enter also asks the server for the kernels of its other pages.
const filter = document.querySelector(".filter input");
function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of document.querySelectorAll("[data-kernel]")) {
    row.hidden = !words.every((word) => row.dataset.kernel.toLowerCase().includes(word));
  }
  setQuery("filter", filter.value);
  setMapStop(mapRows()[0]?.[0]);
}
if (filter) {
  filter.value = new URLSearchParams(location.search).get("filter");
  filter.addEventListener("input", applyFilter);
  applyFilter();
}

// The reader's clock gives the ages, since a static site may itself be old.
for (const time of document.querySelectorAll("time")) {
  const minutes = (new Date(time.dateTime) - Date.now()) / 60000;
  const [unit, length] = [["day", 1440], ["hour", 60]].find(([, length]) => Math.abs(minutes) >= 2 * length) ?? ["minute", 1];
  time.append(` (${new Intl.RelativeTimeFormat("en").format(Math.round(minutes / length), unit)})`);
}
