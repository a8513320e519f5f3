// Draws the scenes that scenes.py packs.

const PLOT_CONFIG = { responsive: true, displayModeBar: false };
const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1f2933" };

const dataOf = (id) => JSON.parse(document.getElementById(id).textContent);
const unpack = (text, Kind) => new Kind(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const columns = (flat, origin = [0, 0, 0]) =>
  origin.map((start, axis) => Array.from({ length: flat.length / 3 }, (_, row) => start + flat[3 * row + axis]));

function append(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// WebGL draws in float32, so an axis that lies far from zero, as map coordinates do, is counted from a round number.
function offsetsOf(shape) {
  const extent = shape ? unpack(shape.pos, Float32Array).reduce((most, value) => Math.max(most, value), 0) : 0;
  const step = 10 ** Math.ceil(Math.log10(extent || 1));
  return (shape?.origin ?? [0, 0, 0]).map((start) =>
    Math.abs(start) > 100 * extent ? Number((Math.floor(start / step) * step).toPrecision(15)) : 0,
  );
}

function traceOf(shape, pixels, offsets) {
  const [x, y, z] = columns(unpack(shape.pos, Float32Array), shape.origin.map((start, axis) => start - offsets[axis]));
  if (shape.faces !== undefined) {
    const [i, j, k] = columns(unpack(shape.faces, Uint32Array));
    const lighting = { ambient: 0.6, diffuse: 0.55, specular: 0, facenormalsepsilon: 0 };
    return { type: "mesh3d", x, y, z, i, j, k, color: shape.color, flatshading: true, lighting };
  }
  const [red, green, blue] = columns(unpack(shape.colors, Uint8Array));
  const color = red.map((_, row) => `rgb(${red[row]},${green[row]},${blue[row]})`);
  const size = Math.min(2.5, Math.max(1, pixels / 3.5 / Math.sqrt(x.length)));
  const symbol = x.length > 3000 ? "square" : "circle"; // each marker is a mesh, and a circle has many triangles
  return { type: "scatter3d", mode: "markers", x, y, z, marker: { color, size, symbol } };
}

// One box around all the traces, so that scenes side by side have one scale.
function frameOf(traces, axes) {
  const spans = [..."xyz"].map((axis) => {
    let [low, high] = [Infinity, -Infinity];
    for (const trace of traces) for (const value of trace[axis]) [low, high] = [Math.min(low, value), Math.max(high, value)];
    return low <= high ? [low, high] : [0, 0];
  });
  const diagonal = Math.hypot(...spans.map(([low, high]) => high - low)) || 1;
  const frame = { aspectmode: "manual", aspectratio: {}, dragmode: "turntable", hovermode: axes ? "closest" : false };
  [..."xyz"].forEach((axis, index) => {
    const range = [spans[index][0] - diagonal / 100, spans[index][1] + diagonal / 100];
    frame.aspectratio[axis] = (1.6 * (range[1] - range[0])) / diagonal;
    frame[`${axis}axis`] = axes
      ? { range, title: { text: axes[index] }, exponentformat: "none", hoverformat: ".6~r", showspikes: false }
      : { range, visible: false };
  });
  return frame;
}

function clearScenes(holder) {
  holder.querySelectorAll(".scene").forEach((plot) => Plotly.purge(plot));
  holder.replaceChildren();
}

// `axes` names the three axes, and makes them show.
function showScenes(holder, scenes, axes) {
  clearScenes(holder);
  const plots = new Map();
  for (const scene of scenes) {
    const figure = append(holder, "figure");
    append(figure, "figcaption", { textContent: scene.title });
    if (scene.image) append(figure, "img", { src: scene.image, alt: scene.title });
    else plots.set(append(figure, "div", { className: "scene" }), scene.shapes);
  }
  const offsets = offsetsOf([...plots.values()].flat()[0]);
  axes &&= offsets.map((by, axis) => axes[axis] + (by ? ` ${by > 0 ? "−" : "+"} ${Math.abs(by)}` : ""));
  for (const [plot, shapes] of plots) {
    const pixels = Math.min(plot.clientWidth, plot.clientHeight);
    const hovertemplate = axes && `${axes[0]} = %{x}<br>${axes[1]} = %{y}<br>${axes[2]} = %{z}<extra></extra>`;
    plots.set(plot, shapes.map((shape) => ({ ...traceOf(shape, pixels, offsets), hovertemplate })));
  }
  const frame = frameOf([...plots.values()].flat(), axes);
  for (const [plot, traces] of plots) {
    const camera = { eye: { x: 1.05, y: -1.7, z: 1.05 }, center: { x: 0, y: 0, z: -0.15 } };
    const layout = { scene: { ...structuredClone(frame), camera }, margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false, font: FONT };
    Plotly.newPlot(plot, traces, layout, PLOT_CONFIG);
    plot.on("plotly_relayout", (change) => {
      if (!change["scene.camera"]) return;
      // update() reports as plotly_update, so the others don't answer in turn.
      for (const other of plots.keys()) if (other !== plot) Plotly.update(other, {}, { "scene.camera": change["scene.camera"] });
    });
  }
}
