const FEWEST_SORTED_ROWS = 3;
const SECONDS = { ns: 1e-9, µs: 1e-6, ms: 1e-3, min: 60, h: 3600 };

// The size of a cell such as "1,024", "3.5 ms" or "2 GiB/s". One with no number is the least.
function sizeOf(cell) {
  const [, number, unit] = cell.textContent.match(/(-?\d[\d,.]*(?:e[+-]?\d+)?) ?(\S*)/) ?? [];
  if (!number) return -Number.MAX_VALUE;
  const [, prefix, binary] = unit.match(/^([kKMGTP])(i?)(?:B|op|flop)/) ?? [];
  const scale = prefix ? (binary ? 1024 : 1000) ** " KMGTP".indexOf(prefix.toUpperCase()) : SECONDS[unit];
  return Number(number.replaceAll(",", "")) * (scale ?? 1);
}

function sortBy(heading) {
  const table = heading.closest("table");
  const cells = [...table.tBodies[0].rows].map((row) => row.cells[heading.cellIndex]);
  const isNumber = heading.matches(".number") || cells.every((cell) => /^[-+]?[\d,.]+( |$)/.test(cell.textContent));
  const falls = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
  const rising = (a, b) =>
    isNumber ? sizeOf(a) - sizeOf(b) : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  const order = (...rows) => rising(...rows.map((row) => row.cells[heading.cellIndex])) * (falls ? -1 : 1);
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = falls ? "descending" : "ascending";
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort(order));
}

const tables = [...document.querySelectorAll(".table > table:not(.map)")];
for (const table of tables.filter((table) => table.tHead)) {
  const rows = [...table.rows].slice(1);
  for (const heading of [...table.rows[0].cells].filter((heading) => heading.textContent)) {
    for (const row of rows) row.cells[heading.cellIndex].dataset.heading = heading.textContent;
    if (rows.length < FEWEST_SORTED_ROWS) continue;
    const button = Object.assign(document.createElement("button"), { textContent: heading.textContent });
    button.addEventListener("click", () => sortBy(heading));
    heading.replaceChildren(button);
  }
}

// Columns that would be off the screen go below the first, each with its heading.
function stackWideTables() {
  for (const table of tables) table.classList.remove("stacked");
  const wide = tables.filter(({ parentElement: box }) => box.scrollWidth > box.clientWidth);
  for (const table of wide) table.classList.add("stacked");
}
