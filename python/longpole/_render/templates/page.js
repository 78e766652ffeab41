const style = {
  font: { family: "system-ui, sans-serif", size: 12, color: "#1f2933" },
  margin: { l: 56, r: 12, t: 32, b: 44 },
  legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
  showlegend: true,
  hovermode: "closest",
};
const tools = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
  toImageButtonOptions: { format: "svg" },
};

// A figure in a folded section has no size yet, so it is drawn when that opens.
function drawVisible() {
  for (const plot of document.querySelectorAll(".plot:empty")) {
    if (plot.closest("details:not([open])")) continue;
    const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
    Plotly.newPlot(plot, data, { ...style, ...layout }, tools);
    plot.dispatchEvent(new Event("drawn"));
  }
}
document.addEventListener("toggle", drawVisible, true);
drawVisible();
