// A point that stands for a run carries that run's id, if the run has a page.
for (const figure of document.querySelectorAll("figure")) {
  const plot = figure.querySelector(".plot");
  const runOf = (event) => event.points.map((point) => point.customdata).find((id) => /^[0-9a-f]{16}$/.test(id));
  const listen = () => {
    plot.on("plotly_click", (event) => runOf(event) && location.assign(`${document.body.dataset.root}run/${runOf(event)}.html`));
    plot.on("plotly_hover", (event) => plot.classList.toggle("pointing", Boolean(runOf(event))));
    plot.on("plotly_unhover", () => plot.classList.remove("pointing"));
  };
  if (plot.on) listen();
  else plot.addEventListener("drawn", listen);
}

// The cookie has the token by now, and an address that is shared must not.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

// The table that is downloaded is the one that is shown.
for (const download of document.querySelectorAll(".actions [download]")) download.search = address.search;
