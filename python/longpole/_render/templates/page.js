// Every page's script. The parts share one scope, with each other and with the dashboard's.
{% include "figures.js" %}

{% include "zoom.js" %}

{% include "tables.js" %}


// Paper cannot unfold a section, and the browser does not resize what a script has drawn.
let folded = null; // while printing, those to fold again
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const section of folded) section.open = true;
  drawVisible();
  plots.forEach(fitPaper);
});
addEventListener("afterprint", () => {
  for (const section of folded ?? []) section.open = false;
  folded = null;
  plots.forEach(fitScreen);
});

// What is in a folded section has no size yet, so it is laid out when that opens.
function layOut() {
  if (folded) return;
  plots.filter((plot) => plot.data && plot._fullLayout.width !== plot.clientWidth).forEach(fitScreen);
  drawVisible();
  stackWideTables();
}
document.addEventListener("toggle", layOut, true);
addEventListener("DOMContentLoaded", layOut);
addEventListener("resize", stackWideTables);
