// Every page's script. The parts share one scope, with each other and with the dashboard's.
{% include "figures.js" %}

{% include "zoom.js" %}

{% include "tables.js" %}


// Paper cannot unfold a section, and the browser does not resize what a script has drawn.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const section of folded) section.open = true;
  drawVisible();
  resize((plot) => {
    const paper = (side) => Number(getComputedStyle(plot).getPropertyValue(`--paper-${side}`));
    return { width: paper("width"), height: Math.min(plot.clientHeight, paper("height")) };
  });
});
addEventListener("afterprint", () => {
  for (const section of folded) section.open = false;
  resize(() => ({}));
});

// What is in a folded section has no size yet, so it is laid out when that opens.
function layOut() {
  drawVisible();
  stackWideTables();
}
document.addEventListener("toggle", layOut, true);
addEventListener("DOMContentLoaded", layOut);
addEventListener("resize", stackWideTables);
