// Sorts the report's tables and draws its charts.

const PALETTE = ["#2563eb", "#ea580c", "#16a34a", "#dc2626", "#9333ea", "#854d0e", "#db2777", "#64748b", "#a3a316", "#0891b2"];

// plotly reads tags in its labels.
const label = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function sortBy(heading) {
  const table = heading.closest("table");
  const order = { ascending: "descending", descending: "ascending" }[heading.ariaSort] ?? heading.dataset.first;
  table.querySelectorAll("thead th").forEach((other) => other.removeAttribute("aria-sort"));
  heading.ariaSort = order;
  const keyOf = (row) => {
    const cell = row.cells[heading.cellIndex];
    return cell?.dataset.value ?? cell?.textContent ?? "";
  };
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) => {
    if (a === "" || b === "") return (a === "") - (b === "");
    return (order === "ascending" ? 1 : -1) * (Number.isNaN(a - b) ? collator.compare(a, b) : a - b);
  };
  // Published rows are sorted among themselves, and have only a name and scores.
  for (const body of table.querySelectorAll(heading.matches(".name, .score") ? ".measured, .published" : ".measured")) {
    body.append(...[...body.rows].sort((a, b) => compare(keyOf(a), keyOf(b))));
  }
}

function drawCurves(plot, lines) {
  const traces = lines.map((line, index) => ({
    x: line.points.map(([step]) => step),
    y: line.points.map(([, value]) => value),
    mode: line.points.length < 20 ? "lines+markers" : "lines",
    line: { color: PALETTE[(line.rank - 1) % PALETTE.length], width: 1.5 },
    name: label(line.row),
    legendgroup: String(line.rank),
    showlegend: lines[index - 1]?.rank !== line.rank,
    hovertemplate: `step %{x}: %{y:.4g}, seed ${line.seed}`,
  }));
  const legend = { orientation: "h", y: -0.2, yanchor: "top", tracegroupgap: 0 };
  const layout = { xaxis: { title: { text: "Step", standoff: 4 } }, margin: { l: 45, r: 10, t: 10, b: 45 }, showlegend: true, legend, font: FONT };
  Plotly.newPlot(plot, traces, layout, PLOT_CONFIG);
}

function drawConfusion(plot, { classes, counts }) {
  const names = classes.map(label);
  const shares = counts.map((row) => {
    const total = row.reduce((sum, count) => sum + count, 0);
    return row.map((count) => (total ? (100 * count) / total : null));
  });
  const trace = {
    type: "heatmap",
    z: shares,
    zmin: 0,
    zmax: 100,
    colorscale: [[0, "#ffffff"], [0.1, "#cfe0fc"], [1, "#1e40af"]],
    colorbar: { thickness: 10, ticksuffix: "%" },
    text: counts.map((row, truth) => row.map((count, guess) => `${names[truth]} as ${names[guess]}: ${count.toLocaleString("en")}`)),
    hovertemplate: "%{text} (%{z:.1f}%)<extra></extra>",
    hoverongaps: false,
  };
  const axis = {
    tickvals: names.map((_, index) => index), ticktext: names,
    automargin: true, constrain: "domain", showgrid: false, zeroline: false,
  };
  const yaxis = { ...axis, autorange: "reversed", scaleanchor: "x" };
  const layout = { xaxis: { ...axis, tickangle: -60 }, yaxis, margin: { l: 10, r: 10, t: 10, b: 10 }, font: FONT };
  Plotly.react(plot, [trace], layout, PLOT_CONFIG);
}

// Calls `draw` with the chosen item when the holder comes into view, and `leave` when it goes.
function whileSeen(holder, items, draw, leave) {
  const select = holder.parentElement.querySelector("select");
  const redraw = () => draw(holder, items[select?.selectedIndex ?? 0]);
  select?.addEventListener("change", redraw);
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.at(-1).isIntersecting) return leave?.(holder);
    if (!leave) watcher.disconnect();
    redraw();
  });
  watcher.observe(holder);
}

document.querySelectorAll("thead th").forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));

dataOf("figures").forEach(({ curves, confusions, samples }, index) => {
  const section = document.getElementById(`table-${index + 1}`);
  Object.values(curves).forEach((lines, place) => whileSeen(section.querySelectorAll(".curves")[place], [lines], drawCurves));
  if (confusions.length) whileSeen(section.querySelector(".confusion"), confusions, drawConfusion);
  // A browser lends only about 16 WebGL contexts, so scenes out of view give theirs back.
  if (samples.length) whileSeen(section.querySelector(".scenes"), samples, showScenes, clearScenes);
});
