// Draws the numbers that report.cc gathers. Text enters the page only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const {model, scores, files} = data;
const main = document.querySelector("main");
const calibrated = model.false_alarm_rate !== null;
const guard = model.targets.length === 0;

const BLUE = "#2166c4", ALARM = "#d9541e", GREY = "#9aa4b2";
const PALETTE = [BLUE, "#8b4fc2", "#14957a", "#d39a00", "#cf4f8c", "#3aa8d8", "#7a6a4f"];
const VIRIDIS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const colourOf = (index) => PALETTE[index % PALETTE.length];

// Files go by the ends of their paths: as few parts as tell them apart.
const paths = files.map((file) => file.name);
const tails = (parts) => paths.map((path) => path.split("/").filter(Boolean).slice(-parts).join("/"));
const names = [1, 2, 3].map(tails).find((some) => new Set(some).size === paths.length) ?? paths;
files.forEach((file, i) => file.name = names[i]);

// Text

function number(value) {
  if (typeof value !== "number") return value ?? "–";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) {
    return Number(value.toPrecision(3)).toExponential();
  }
  if (size >= 1e4) return whole(value);
  // Four digits go ungrouped, as they may be a year.
  return value.toLocaleString("en", {maximumSignificantDigits: size >= 1000 ? 5 : 4, useGrouping: false});
}
const whole = (value) => Math.round(value).toLocaleString("en");
const percent = (share) => share === null ? "–" : `${Number((100 * share).toFixed(1))}%`;
const count = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;
// A label keeps both of its ends. An axis has room for less on a phone.
const HALF_LABEL = innerWidth < 640 ? 8 : 15;
const shorten = (name) => name.length <= 2 * HALF_LABEL + 1 ? name :
    `${name.slice(0, HALF_LABEL)}…${name.slice(-HALF_LABEL)}`;

const SCORES = {
  log_likelihood: ["Log-likelihood", number, "per row; higher is better"],
  rmse: ["RMSE", number, "in the target's units"],
  mrae: ["Relative error", percent, "of non-zero targets"],
  coverage: ["Coverage", percent, "of the 95% intervals"],
  accuracy: ["Accuracy", percent, "of the predicted class"],
  calibration_error: ["Calibration error", percent, "lower is better"],
  auc: ["AUC", number, "of the class probability"],
  flagged_rate: ["Flagged", percent, `${percent(model.false_alarm_rate)} if all are ordinary`],
};
const shownScores = Object.keys(SCORES).filter((key) => typeof scores[key] === "number");

// Why a score is alarming, if it is. Coverage is, when it falls short by over two points and by
// three standard errors, to which the test rows and the calibration rows both add.
function alarmOf(key) {
  if (key === "flagged_rate" && scores[key] >= data.drift?.p_values?.flagged_limit) {
    return "far more than chance";
  }
  const error = Math.sqrt(0.95 * 0.05 * (1 / data.targeted.all + 1 / (model.calibration_rows || Infinity)));
  if (key === "coverage" && scores[key] < 0.95 - Math.max(0.02, 3 * error)) {
    return "too low: do not trust them";
  }
}

// The rows behind a score, if they are not all of the file's.
function basisOf(key) {
  const {all, unknown_class: unknown} = data.targeted;
  const rows = key === "flagged_rate" ? scores.rows : key === "accuracy" ? all : all - unknown;
  return rows < scores.rows ? `on ${whole(rows)} of ${count(scores.rows, "row")}` : "";
}

// Layout

// element("td.flagged", children...)
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  for (const name of classes) node.classList.add(name);
  node.append(...children);
  return node;
}

// Returns a function that adds a card. A section without cards never appears.
function section(title) {
  const cards = element("div.cards");
  return (heading, help, wide = false) => {
    if (!cards.isConnected) main.append(element("h2", title), cards);
    const selector = wide ? "div.card.wide" : "div.card";
    const card = cards.appendChild(element(selector, element("h3", heading), element("p", help)));
    cards.classList.toggle("thirds", cards.querySelectorAll(".card:not(.wide)").length % 3 === 0);
    return card;
  };
}

function table(card, head, rows, selector = "table") {
  const line = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const node = element(selector, line("th", head), ...rows.map((row) => line("td", row)));
  card.append(element("div.scroll", node));
  return node;
}

// Charts

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.locale = "en";
Chart.defaults.font.family = "system-ui, sans-serif";
Chart.defaults.scales.linear.ticks.format = {useGrouping: "min2"};
Chart.defaults.color = "#5b6676";
Chart.defaults.scale.grid.color = "#eef0f4";

const axis = (text, more = {}) => ({title: {display: true, text}, ...more});
const shareAxis = (text, more = {}) => axis(text, {min: 0, ticks: {callback: percent}, ...more});
const logAxis = (text) => axis(text, {
  type: "logarithmic",
  ticks: {callback: (value) => /^[13]e/.test(value.toExponential()) ? number(value) : null},
});
const series = (label, points, colour, more = {}) =>
    ({label, data: points, backgroundColor: colour, borderColor: colour, ...more});
const line = (label, points, colour, more = {}) =>
    series(label, points, colour, {showLine: true, pointRadius: 0, borderWidth: 2, ...more});
const guide = (label, [x0, y0], [x1, y1]) =>
    line(label, [{x: x0, y: y0}, {x: x1, y: y1}], GREY, {borderDash: [5, 4], borderWidth: 1});

// A series without a label stays out of the legend. `underlay` paints beneath the series.
function plot(card, datasets, scales, {type = "scatter", labels, underlay, ...options} = {}) {
  const canvas = element("canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", card.querySelector("h3").textContent);
  card.append(element("div.plot", canvas));
  const legend = {
    position: "bottom",
    display: datasets.some((set) => set.label),
    labels: {boxWidth: 10, boxHeight: 10, filter: (item) => item.text},
  };
  new Chart(canvas, {
    type,
    data: {labels, datasets},
    options: {scales, plugins: {legend}, ...options},
    plugins: underlay ? [{id: "underlay", beforeDatasetsDraw: underlay}] : [],
  });
}

// An outline of equal bins from `low` to `high`.
function histogram(label, shares, [low, high], colour) {
  const points = [...shares, shares.at(-1)].map(
      (y, i) => ({x: low + (high - low) * i / shares.length, y}));
  return line(label, points, colour, {stepped: true, fill: true, backgroundColor: `${colour}26`});
}

function shareBars(card, labels, shares) {
  plot(card, [series("", shares, BLUE, {maxBarThickness: 22})],
       {x: shareAxis("share"), y: {grid: {display: false}, ticks: {autoSkip: false}}},
       {type: "bar", labels: labels.map(shorten), indexAxis: "y"});
}

// Sections

function drawHeading() {
  document.title = `${data.title}: farpoint report`;
  const bad = scores.bad_rows > 0 ? `, leaving out ${count(scores.bad_rows, "bad row")}` : "";
  const kind = guard ? "A guard" : `${model.family} ${model.task} of ${model.targets.join(", ")}, ` +
      `with ${count(model.layers.length, "layer")}`;
  const about = `${kind}, trained on ${count(model.training_rows, "row")}. ` +
      `Tested on ${count(scores.rows, "row")} of ${files[0].name}${bad}. ` +
      `Checksum ${model.checksum}.`;
  const {all, unknown_class: unknown} = data.targeted;
  const warnings = [
    sentence(data.warning),
    all > 0 && all < scores.rows &&
        `Only ${whole(all)} of the ${whole(scores.rows)} rows have a target to score.`,
    unknown > 0 && `The model does not know the class of ${count(unknown, "row")}. ` +
        "Accuracy counts them as mistakes, and the confusion table leaves them out.",
  ].filter(Boolean).map((text) => element("p.warning", text));
  const tiles = shownScores.map((key) => {
    const [name, format, help] = SCORES[key];
    const alarm = alarmOf(key);
    return element(
        alarm ? "div.tile.alarm" : "div.tile", element("h3", name), element("strong", format(scores[key])),
        element("p", [help, alarm, basisOf(key)].filter(Boolean).join("; ")));
  });
  main.append(element("h1", data.title), element("p", about), ...warnings, element("div.tiles", ...tiles));
}

function drawComparison() {
  const {against} = data;
  if (!against) return;
  const card = section("Against the older model");
  const head = ["Older", "This", "Difference", "95% interval"];
  const cells = ({older, newer, difference, lower, upper}) =>
      [...[older, newer, difference].map(number), `${number(lower)} to ${number(upper)}`];
  const verdict = card(against.worse ? "This model is worse" : "No loss beyond chance",
                       `On the ${count(against.rows, "row")} that both answer.`, true);
  verdict.classList.toggle("alarm", against.worse);
  table(verdict, ["", ...head], Object.entries(against.scores).map(([key, score]) =>
      [element(score.worse ? "span.flagged" : "span", SCORES[key]?.[0] ?? key), ...cells(score)]));
  if (against.segments.length > 0) {
    table(card("Segments that got worse", `By ${against.segments[0].score}, worst first.`, true),
          ["", "Rows", ...head], against.segments.map((segment) =>
              [`${segment.column}: ${segment.values}`, whole(segment.rows), ...cells(segment)]));
  }
  if (against.breaking_changes.length > 0) {
    card("Changes that may break a caller", "", true)
        .append(element("ul", ...against.breaking_changes.map((change) => element("li", change))));
  }
}

function drawVerdicts(card, {by, groups}) {
  const size = (group) => group.worst?.drift || !group.p_values ? group.worst?.distance ?? 0 :
      Math.max(group.worst?.distance ?? 0, group.p_values.distance);
  const bars = (label, drift, colour) => series(
      label, groups.map((group) => group.drift === drift ? size(group) : null), colour,
      {maxBarThickness: 40, minBarLength: 3});
  const drifted = groups.filter((group) => group.drift), shown = drifted.slice(0, 12);
  const where = card(
      by ? `Verdicts by ${by}` : "Verdicts along the file",
      `Drift in ${drifted.length} of ${groups.length}. Each is compared with all the training rows` +
      (shown.length < drifted.length ? `; the first ${shown.length} are listed.` : "."), true);
  plot(where, [bars("no drift", false, BLUE), bars("drift", true, ALARM)],
       {x: {stacked: true, grid: {display: false}}, y: axis("distance", {min: 0, suggestedMax: 0.2})},
       {type: "bar", labels: groups.map(({group}) => shorten(group))});
  if (shown.length === 0) return;
  table(where, ["", "Rows", "Most changed"], shown.map(({group, rows, worst, grounds}) =>
      [group, whole(rows), worst?.drift ? `${worst.name}: ${worst.change}` : grounds]), "table.words");
}

function drawDrift() {
  const {drift} = data;
  if (!drift) return;
  const card = section("Drift");
  const changed = drift.columns.filter((column) => column.drift);
  const listed = drift.columns.slice(0, Math.max(changed.length, 3));
  const verdict = card(
      drift.drift ? "These rows differ from the training rows" : "No drift from the training rows",
      [drift.grounds, drift.shortcoming].map(sentence).join(" "), true);
  verdict.classList.toggle("alarm", drift.drift);
  const row = (name, {drift, distance, limit, change}) => [
    element(drift ? "span.flagged" : "span", name), distance.toFixed(2),
    limit > 1 ? "–" : limit.toFixed(2), change,
  ];
  const rows = [...listed.map((column) => row(column.name, column)),
                ...drift.predictions.map((target) => row(`predicted ${target.name}`, target))];
  if (rows.length > 0) table(verdict, ["Column", "Distance", "Limit", "Change"], rows, "table.words");

  for (const {name, change, bins} of changed.filter((column) => column.bins)) {
    const moved = (bin) => Math.abs(bin.after - bin.before);
    const shown = bins.length <= 12 ? bins : [...bins].sort((a, b) => moved(b) - moved(a)).slice(0, 12);
    const bars = (label, key, colour) =>
        series(label, shown.map((bin) => bin[key]), colour, {maxBarThickness: 22});
    plot(card(`${name}, before and after`, change),
         [bars("training", "before", GREY), bars(shorten(files[0].name), "after", ALARM)],
         {x: shareAxis("share of rows"), y: {grid: {display: false}, ticks: {autoSkip: false}}},
         {type: "bar", labels: shown.map((bin) => shorten(bin.label)), indexAxis: "y"});
  }
  if (drift.groups.length > 1) drawVerdicts(card, drift);
}

function drawFit(card, {target, points}) {
  const actual = points.map((point) => point.x);
  const [low, high] = [Math.min(...actual), Math.max(...actual)];
  const intervals = ({ctx, chartArea, scales: {x, y}}) => {
    Chart.helpers.clipArea(ctx, chartArea);
    for (const point of points) {
      ctx.fillStyle = point.flagged ? `${ALARM}66` : `${BLUE}30`;
      const top = y.getPixelForValue(point.upper);
      ctx.fillRect(x.getPixelForValue(point.x) - 0.5, top, 1, y.getPixelForValue(point.lower) - top);
    }
    Chart.helpers.unclipArea(ctx);
  };
  const dots = {pointRadius: 2, borderWidth: 0};
  plot(card(`Predicted against actual ${target}`,
            `${count(points.length, "row")}, each with its 95% interval.`),
       [
         series("flagged", points.filter((p) => p.flagged), ALARM, {...dots, pointRadius: 3}),
         series("not flagged", points.filter((p) => !p.flagged), `${BLUE}b0`, dots),
         guide("", [low, low], [high, high]),
       ],
       {x: axis("actual"), y: axis("predicted")}, {underlay: intervals});
}

function drawConfusion(card, confusion) {
  const node = table(
      card("Confusion", "A row for each actual class, and a column for each predicted one.",
           confusion.length > 12),
      ["", ...model.classes], confusion.map((row, i) => [model.classes[i], ...row.map((n) => n || "")]),
      "table.confusion");
  // The columns are equal, and wide enough for the longest word. The table scrolls if need be.
  const letters = Math.max(...model.classes.flatMap((name) => name.split(" ").map((word) => word.length)));
  node.style.minWidth = `${(confusion.length + 1) * (Math.min(letters, 20) + 1)}ch`;
  confusion.forEach((row, actual) => row.forEach((n, predicted) => {
    if (n === 0) return;
    const share = n / row.reduce((a, b) => a + b);
    const {style} = node.rows[actual + 1].cells[predicted + 1];
    const colour = Chart.helpers.color(actual === predicted ? BLUE : ALARM);
    style.background = colour.alpha(0.08 + 0.92 * share).rgbString();
    if (share > 0.6) style.color = "white";
  }));
}

function drawPredictions() {
  const card = section("Predictions");
  for (const fit of data.fits ?? []) drawFit(card, fit);
  if (data.targeted.all === 0 && !data.fits?.length) return;
  if (data.classes?.confusion) drawConfusion(card, data.classes.confusion);
  if (data.classes) {
    const bins = data.classes.reliability;
    const pointRadius = bins.map((bin) => 2 + 8 * Math.sqrt(bin.rows / data.targeted.all));
    plot(card("Reliability", "On the diagonal, a probability means what it says. " +
                             "Larger dots hold more rows."),
         [line("", bins, BLUE, {pointRadius, clip: false}), guide("", [0, 0], [1, 1])],
         {x: shareAxis("probability of the predicted class", {max: 1}),
          y: shareAxis("accuracy", {max: 1})});
  }
  const keys = shownScores.filter((key) => key !== "flagged_rate");
  const compare = (where, columns, ...more) => table(where, ["", ...Object.keys(columns)], [
    ["Rows", ...Object.values(columns).map((set) => whole(set.rows))],
    ...more,
    ...keys.map((key) =>
        [SCORES[key][0], ...Object.values(columns).map((set) => SCORES[key][1](set[key]))]),
  ]);
  if (calibrated && keys.length > 0) {
    const {all, flagged} = data.targeted;
    const targeted = all < scores.rows ? [["With a target", ...[all, all - flagged, flagged].map(whole)]] : [];
    compare(card("Does the flag foretell errors?", "If it does, flagged rows score worse."),
            {"All": scores, "Not flagged": scores.unflagged, "Flagged": scores.flagged}, ...targeted);
  }
  if (scores.targets) compare(card("Each target", "The scores above pool them."), scores.targets);
}

function ramp(share) {
  const place = share * (VIRIDIS.length - 1);
  const i = Math.min(Math.floor(place), VIRIDIS.length - 2);
  return `rgb(${VIRIDIS[i].map((c, k) => Math.round(c + (VIRIDIS[i + 1][k] - c) * (place - i)))})`;
}

// Paints one colour for each cell of the grid, under the test rows.
function drawSurface(card, colours, legend = []) {
  const {side, ranges, points} = data.map;
  const tiles = Object.assign(element("canvas"), {width: side, height: side});
  const brush = tiles.getContext("2d");
  colours.forEach((colour, i) => {
    brush.fillStyle = colour;
    brush.fillRect(i % side, side - 1 - Math.floor(i / side), 1, 1);
  });
  const [x, y] = ranges.map(([min, max], d) =>
      axis(model.features[d].name, {min, max, ticks: {includeBounds: false}}));
  const dots = {pointRadius: 1.6, borderColor: "#0009", borderWidth: 0.5};
  plot(card, [series("", points, "#fffc", dots), ...legend], {x, y}, {
    underlay: ({ctx, chartArea: area}) =>
        ctx.drawImage(tiles, area.left, area.top, area.width, area.height),
  });
}

function drawHeat(card, values, scale = (value) => value) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const span = scale(high) - scale(low) || 1;
  drawSurface(card, values.map((value) => ramp((scale(value) - scale(low)) / span)));
  const bar = element("i");
  bar.style.background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(ramp)})`;
  card.append(element("div.ramp", number(low), bar, number(high)));
}

function drawMaps() {
  const {map} = data;
  if (!map) return;
  const card = section("Over the inputs");
  const drawFlag = () => calibrated && drawSurface(
      card("The flag", "Where a row would be flagged as unfamiliar."),
      map.flagged.map((flag) => flag ? "#f6cdb9" : "#7fa9e2"),
      [series("not flagged", [], "#7fa9e2"), series("flagged", [], "#f6cdb9")]);
  if (guard) return drawFlag();
  const byClass = model.classes.length > 2;
  const subject = model.task === "regression" ? `Mean of ${model.targets[0]}` :
      byClass ? "Predicted class" : `Probability that ${model.targets[0]} is ${model.classes[1]}`;
  const meanCard = card(subject, "The dots are test rows.");
  const varianceCard = card("Non-parametric variance", "It rises away from the training rows.");
  if (map.ranges.length === 2) {
    if (byClass) {
      drawSurface(meanCard, map.mean.map(colourOf),
                  model.classes.map((name, i) => series(shorten(name), [], colourOf(i))));
    } else {
      drawHeat(meanCard, map.mean);
    }
    drawHeat(varianceCard, map.variance, (value) => Math.log(value + 1e-30));
    return drawFlag();
  }
  const [min, max] = map.ranges[0];
  const curve = (values) => values.map((y, i) => ({x: min + (max - min) * (i + 0.5) / map.side, y}));
  const x = axis(model.features[0].name, {min, max, ticks: {includeBounds: false}});
  const band = map.lower ? [
    line("", curve(map.lower), "#0000"),
    line("95% interval", curve(map.upper), `${BLUE}26`, {fill: "-1", borderWidth: 0}),
  ] : [];
  const ticks = byClass ? {stepSize: 1, callback: (i) => model.classes[i]} : {};
  plot(meanCard,
       [line("", curve(map.mean), BLUE),
        series("", map.points, "#1c243080", {pointRadius: 1.6, borderWidth: 0}), ...band],
       {x, y: axis(model.targets[0], {ticks})});
  const flagged = map.variance.map((value, i) => map.flagged[i] ? value : null);
  plot(varianceCard,
       [line(calibrated ? "flagged" : "", curve(flagged), ALARM), line("", curve(map.variance), BLUE)],
       {x, y: logAxis("variance")});
}

function drawVariance() {
  if (guard) return;
  const card = section("Uncertainty");
  const groups = files.map((file, i) => ({...file, colour: colourOf(i)}));
  if (data.flagged) groups.splice(1, 0, {...data.flagged, colour: ALARM});
  const parts = [["parametric", BLUE], ["non-parametric", ALARM], ["propagated", "#d39a00"],
                 ["noise", "#c3cad4"]].slice(0, files[0].shares.length);
  plot(card("The variance split", "Parametric: too few rows nearby. Non-parametric: unlike the " +
                                  "training rows. Propagated: doubt in the hidden layers."),
       parts.map(([name, colour], i) =>
           series(name, groups.map((group) => group.shares[i]), colour, {maxBarThickness: 44})),
       {x: shareAxis("mean share of a row's variance", {stacked: true, max: 1}),
        y: {stacked: true, grid: {display: false}}},
       {type: "bar", labels: groups.map((group) => shorten(group.name)), indexAxis: "y"});
  plot(card("Non-parametric variance by layer",
            "Unfamiliar rows should stay above the test rows in every layer."),
       groups.map((group) => line(shorten(group.name), group.layers, group.colour, {pointRadius: 4})),
       {x: {offset: true}, y: logAxis("median variance")},
       {type: "line", labels: files[0].layers.map((_, i) => `layer ${i + 1}`)});
}

function drawDetection() {
  const card = section("Telling unfamiliar rows");
  const histograms = (key, range) =>
      files.map((file, i) => histogram(shorten(file.name), file[key], range, colourOf(i)));
  const [min, max] = data.entropy_range;
  plot(card("Distributional entropy", "Higher means further from the training rows."),
       histograms("entropy", [min, max]),
       {x: axis("entropy", {min, max, ticks: {includeBounds: false}}), y: shareAxis("share of rows")});
  if (calibrated) {
    const even = 1 / files[0].p_values.length;
    plot(card("p-values", "Ordinary rows spread evenly, along the dashes. " +
                          "Unfamiliar rows pile up at the left."),
         [...histograms("p_values", [0, 1]), guide("", [0, even], [1, even])],
         {x: axis("ood_p_value", {min: 0, max: 1}), y: shareAxis("share of rows")});
  }
  scores.ood.forEach((result, i) => {
    const file = files[i + 1];
    const flagged = calibrated ? `, of which ${percent(result.flagged_rate)} are flagged` : "";
    const bad = result.bad_rows > 0 ? ` This leaves out ${count(result.bad_rows, "bad row")}.` : "";
    const curve = (key, points, colour) =>
        line(`${key}: AUROC ${result[key].auroc.toFixed(3)}`, points, colour, {clip: false});
    plot(card(`ROC for ${file.name}`, `${count(result.rows, "row")}${flagged}.${bad}`),
         [curve("ood_score", file.score_roc, colourOf(i + 1)),
          curve("distributional_entropy", file.entropy_roc, GREY), guide("", [0, 0], [1, 1])],
         {x: shareAxis("test rows flagged", {max: 1}),
          y: shareAxis("unfamiliar rows flagged", {max: 1})});
  });
}

function drawUnfamiliar() {
  const card = section(model.image ? "The most unfamiliar images" : "The most unfamiliar rows");
  const pValue = (row) => element(row.flagged ? "span.flagged" : "span", number(row.p));
  const date = (seconds, time) =>
      new Date(1000 * seconds).toJSON()?.slice(time === "dated" ? 0 : 11, 19) ?? seconds;
  const reason = ({name, value, range, time, new: unseen}) => element(
      "span.reason", `${name} = `, element("b", time ? date(value, time) : number(value)),
      element("small", range ? ` (${range.map(number).join(" to ")})` : unseen ? " (new)" : ""));
  const figure = (row) => element(
      "figure",
      Object.assign(element("img"),
                    {src: `data:image/png;base64,${row.png}`, alt: row.place, title: row.place}),
      element("figcaption", element("b", row.place.match(/#\d+$|[^/#]*$/)[0]), element("br"),
              `read as ${row.prediction}`, element("br"), "p = ", pValue(row)));
  for (const {name, unfamiliar} of files) {
    if (model.image) {
      card(name, "As the model sees them, worst first.", true)
          .append(element("div.gallery", ...unfamiliar.map(figure)));
      continue;
    }
    const ranged = unfamiliar.some((row) => row.reasons.some(({range}) => range));
    const predicted = (cell) => guard ? [] : [cell];
    table(card(name, `Worst first.${ranged ? " In brackets, the range of the training rows." : ""}`, true),
          ["Line", "Score", "p-value", ...predicted("Prediction"), "Most to blame"],
          unfamiliar.map((row) => [row.place, number(row.score), pValue(row),
                                   ...predicted(number(row.prediction)),
                                   element("span", ...row.reasons.map(reason))]),
          "table.words");
  }
}

function drawModel() {
  const card = section("The model");
  if (model.choices.length > 0) {
    card("What training chose", "And what each choice gained.", true)
        .append(element("ul", ...model.choices.map((choice) => element("li", choice))));
  }
  const features = model.features.filter((feature) => feature.relevance !== null)
                       .sort((a, b) => b.relevance - a.relevance).slice(0, 15);
  if (features.length > 0) {
    shareBars(card("Feature relevance", "How much the prediction moves with each input" +
                   (features.length < model.features.length ? `; the top ${features.length}.` : ".")),
              features.map((feature) => feature.name), features.map((feature) => feature.relevance));
  }
  if (model.latent_relevance.length > 0) {
    shareBars(card("Latent relevance", "Each latent direction's share of the latent variance."),
              model.latent_relevance.map((_, i) => `direction ${i + 1}`), model.latent_relevance);
  }
  const {curve, kept} = data.training;
  if (curve.length === 0) return;
  const points = (key, some = curve) => some.map((point) => ({x: point.step, y: point[key]}));
  const held = curve.filter((point) => point.held_out !== null);
  const datasets = [line("ELBO", points("elbo"), GREY)];
  const scales = {x: axis("step", {max: curve.at(-1).step}), y: axis("ELBO per row")};
  if (held.length > 0) {
    const best = held.filter((point) => point.step === kept);
    datasets.unshift(
        series("kept", points("held_out", best), ALARM, {yAxisID: "held", pointRadius: 5, clip: false}),
        line("held-out log-likelihood", points("held_out", held), BLUE, {yAxisID: "held"}));
    scales.held = axis("held-out log-likelihood", {position: "right", grid: {display: false}});
  }
  plot(card("Training", `The model holds the parameters of step ${whole(kept)}.`), datasets, scales);
}

drawHeading();
drawComparison();
drawPredictions();
drawDrift();
drawMaps();
drawVariance();
drawDetection();
drawUnfamiliar();
drawModel();
document.body.dataset.drawn = "true";
