// A zoom is kept in the address, such as #1x=0.5,2 for the first figure's x axis.
const AXES = ["x", "y"];
const ZOOM_KEYS = { "+": 0.5, "=": 0.5, "-": 2 };
const fragment = () => new URLSearchParams(location.hash.slice(1));

function restoreZoom(plot, number) {
  for (const name of AXES) {
    const range = fragment().get(number + name)?.split(",");
    if (range?.length === 2) Plotly.relayout(plot, { [`${name}axis.range`]: range });
  }
}

function keepZoom(plot, number, whole) {
  const kept = fragment();
  for (const name of AXES) {
    const axis = plot.layout[`${name}axis`];
    const { range, type } = whole[`${name}axis`];
    const isZoomed = !axis.autorange && String(axis.range) !== String(range);
    if (isZoomed) kept.set(number + name, axis.range);
    else kept.delete(number + name);
    // The ticks that were chosen for a whole logarithmic axis may all lie outside a part of it.
    if (type === "log" && isZoomed !== (axis.tickmode === "auto")) {
      Plotly.relayout(plot, { [`${name}axis.tickmode`]: isZoomed ? "auto" : "array" });
    }
  }
  history.replaceState(null, "", kept.size ? `#${kept}` : location.pathname + location.search);
}

// Makes the x axis `factor` times as long, around `centre` or else its middle, and moves it by `shift` lengths.
function zoom(plot, { factor = 1, shift = 0, centre }) {
  const axis = plot._fullLayout.xaxis;
  const [low, high] = axis.range.map((end) => axis.r2l(end));
  const middle = (centre === undefined ? (low + high) / 2 : axis.r2l(centre)) + shift * (high - low);
  const range = [-0.5, 0.5].map((side) => axis.l2r(middle + side * factor * (high - low)));
  Plotly.relayout(plot, { "xaxis.range": range });
}

function resetZoom(plot, whole) {
  for (const axis of AXES.map((name) => `${name}axis`)) {
    const { range, autorange = true } = whole[axis];
    Plotly.relayout(plot, range ? { [`${axis}.range`]: [...range] } : { [`${axis}.autorange`]: autorange });
  }
}

plots.forEach((plot, index) => plot.addEventListener("drawn", () => {
  const whole = figureOf(plot).layout;
  const shifts = { ArrowLeft: -0.25, ArrowRight: 0.25 };
  plot.on("plotly_relayout", () => keepZoom(plot, index + 1, whole));
  restoreZoom(plot, index + 1);
  plot.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ZOOM_KEYS) zoom(plot, { factor: ZOOM_KEYS[event.key], centre: plot.chosen?.x });
    else if (event.key in shifts) zoom(plot, { shift: shifts[event.key] });
    else if (event.key === "0") resetZoom(plot, whole);
    else return;
    event.preventDefault();
  });
}));
