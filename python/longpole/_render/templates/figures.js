const plots = [...document.querySelectorAll(".plot")];
const style = {
  font: { family: "system-ui, sans-serif", size: 12, color: "#1f2933" },
  margin: { l: 56, r: 12, t: 32, b: 44 },
  legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", tracegroupgap: 0 },
  showlegend: true,
  hovermode: "closest",
  // A finger scrolls the page, until the magnifier is chosen.
  dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
};

const figureOf = (plot) => JSON.parse(plot.nextElementSibling.textContent);

function drawVisible() {
  for (const plot of plots) {
    if (plot.data || plot.closest("details:not([open])")) continue;
    const { data, layout } = figureOf(plot);
    const camera = { name: "save", title: "Save as SVG", icon: Plotly.Icons.camera, click: save };
    const modeBarButtons = [[camera, "zoom2d", "pan2d", "resetScale2d"]];
    Plotly.newPlot(plot, data, { ...style, ...layout }, { responsive: true, displaylogo: false, modeBarButtons });
    plot.dispatchEvent(new Event("drawn"));
  }
}

function fitPaper(plot) {
  const paper = (side) => Number(getComputedStyle(plot).getPropertyValue(`--paper-${side}`));
  Plotly.relayout(plot, { width: paper("width"), height: Math.min(plot.clientHeight, paper("height")) });
}

function fitScreen(plot) {
  delete plot.layout.width; // or plotly would keep it
  Plotly.Plots.resize(plot);
}

// Away from its page, a figure has to say what it is of.
function save(plot) {
  const section = plot.closest("section, details")?.firstElementChild;
  const parts = [document.querySelector("h1"), section, plot.previousElementSibling];
  const names = parts.filter(Boolean).map((part) => part.textContent);
  const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const subtitle = { text: plain(names.slice(0, -1).join(" · ")) };
  const title = { text: plain(names.at(-1)), subtitle, x: 0.01, y: 1, yanchor: "top", pad: { t: 20 } };
  const layout = { ...structuredClone(plot.layout), title, margin: { ...style.margin, t: 104 } };
  const words = names.map((name) => name.replace(/[^\p{L}\p{N}]+/gu, " ").trim().slice(0, 60));
  const filename = words.join(" ").toLowerCase().replace(/ +/g, "-");
  const size = { width: Math.max(plot.clientWidth, 800), height: plot.clientHeight + 72 };
  Plotly.downloadImage({ data: plot.data, layout }, { format: "svg", filename, ...size });
}
