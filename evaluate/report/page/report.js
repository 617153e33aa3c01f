// Draws the numbers that report.cc gathers. Text enters the page only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const {model, scores, files} = data;
const main = document.querySelector("main");
const calibrated = model.false_alarm_rate !== null;
const guard = model.targets.length === 0;
const labelled = scores.labelled_rows ?? 0;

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

const ofPositive = scores.positive_class ? `of ${scores.positive_class}` : "mean over the classes";
const SCORES = {
  rmse: ["RMSE", number, "in the target's units"],
  expected_rmse: ["Expected RMSE", number, "by the model's own variances"],
  mrae: ["Relative error", percent, "of non-zero targets"],
  coverage: ["Coverage", percent, "of the 95% intervals"],
  interval_score: ["Interval score", number, "width and misses; lower is better"],
  cost: ["Cost", number, "of a row's decision"],
  expected_cost: ["Expected cost", number, "by the model's own probabilities"],
  review_rate: ["For review", percent, "of the rows"],
  recall: ["Recall", percent, ofPositive],
  precision: ["Precision", percent, ofPositive],
  average_precision: ["Average precision", number, ofPositive],
  accuracy: ["Accuracy", percent, "of the likeliest class"],
  expected_accuracy: ["Expected accuracy", percent, "by the model's own probabilities"],
  calibration_error: ["Calibration error", percent, "lower is better"],
  auc: ["AUC", number, "of the class probability"],
  log_likelihood: ["Log-likelihood", number, "per row; higher is better"],
  flagged_rate: ["Flagged", percent, `${percent(model.false_alarm_rate)} if all are ordinary`],
};
// What the model expects stands in for what only labels can show.
const shownScores = Object.keys(SCORES).filter(
    (key) => typeof scores[key] === "number" && !(key.startsWith("expected_") && labelled > 0));

// Why a score is alarming, if it is. Coverage is, when it falls short by over two points and by
// three standard errors, to which the test rows and the calibration rows both add.
function alarmOf(key) {
  if (key === "flagged_rate" && scores[key] >= data.drift?.p_values?.flagged_limit) {
    return "far more than chance";
  }
  const error = Math.sqrt(0.95 * 0.05 * (1 / labelled + 1 / (model.calibration_rows || Infinity)));
  if (key === "coverage" && scores[key] < 0.95 - Math.max(0.02, 3 * error)) {
    return "too low: do not trust them";
  }
}

// The rows behind a score, if they are not all of the file's.
function basisOf(key) {
  if (key === "flagged_rate") return scores.bad_rows > 0 ? `with ${count(scores.bad_rows, "bad row")}` : "";
  if (key.startsWith("expected_") || key === "review_rate") return "";
  const rows = labelled - (["log_likelihood", "auc"].includes(key) ? data.unknown_classes : 0);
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

// Conclusions

const list = (items) => element("ul", ...items.map((item) => element("li", item)));
const both = (texts) => new Intl.ListFormat("en").format(texts);

// Each conclusion is a heading, its grounds, and a tone: "alarm", "doubt", "good" or none.
function gateConclusion() {
  const {against} = data;
  if (!against) return;
  const tone = {worse: "alarm", unknown: "doubt", better: "good"}[against.verdict];
  return {heading: against.summary, grounds: against.reasons, tone};
}

function catchConclusion(result, i) {
  if (!calibrated) return;
  const {name, causes} = files[i + 1], rows = result.rows + result.bad_rows;
  const caught = Math.round(result.flagged_rate * rows);
  return {
    heading: `Caught ${percent(result.flagged_rate)} of ${name}`,
    grounds: [
      `${whole(caught)} of ${count(rows, "row")}, while ${percent(scores.flagged_rate)} of ${files[0].name} are flagged`,
      causes.length > 0 && `the commonest cause is ${causes[0].name} (${count(causes[0].rows, "row")})`,
    ],
    tone: result.flagged_rate < 0.5 ? "alarm" : undefined,
  };
}

// The groups of the drift section, less those without a time if the others are in order.
function driftGroups() {
  const {groups, in_order: inOrder, by} = data.drift;
  const noun = !inOrder ? "group" : by ? by.split(":").at(-1) : "part";
  const placed = inOrder ? groups.filter(({group}) => !group.startsWith("(")) : groups;
  return {groups, placed, inOrder, noun};
}

// Where a change was seen, as in "since 2024-03-11" or "in north and south".
function whereSeen(seen) {
  const {placed, inOrder, noun} = driftGroups();
  if (seen.length === 0) return "in the file as a whole";
  if (seen.length === placed.length) return `in every ${noun}`;
  const newest = placed.slice(-seen.length).map(({group}) => group);
  if (inOrder && newest.every((group, i) => group === seen[i])) return `since ${seen[0].replace(/^from /, "")}`;
  if (seen.length > 3) return `in ${count(seen.length, noun)}${inOrder ? `, last ${seen.at(-1)}` : ""}`;
  return `in ${seen[0].startsWith("from ") ? "the part " : ""}${both(seen)}`;
}

function driftConclusion() {
  const {drift} = data;
  if (!drift) return;
  const {groups, noun} = driftGroups();
  const drifted = groups.length > 1 ? groups.filter((group) => group.drift) : [];
  const history = groups.some((group) => !group.enough_history) && drift.history;
  if (!drift.drift && drifted.length === 0) {
    return {heading: "No drift from the training rows", grounds: [drift.shortcoming, history]};
  }
  const some = drifted.length > 0 && drifted.length < groups.length;
  const where = whereSeen(drifted.map(({group}) => group));
  const named = drift.changed.slice(0, 6);
  return {
    heading: some ? `Drift in ${drifted.length} of ${count(groups.length, noun)}${where.startsWith("since") ? `, ${where}` : ""}` :
                    "These rows differ from the training rows",
    grounds: [
      ...named.map(({name, change, groups}) => `${name}, ${whereSeen(groups)}: ${change}`),
      named.length < drift.changed.length && `and ${count(drift.changed.length - named.length, "more column")}`,
      named.length === 0 && (drift.drift ? drift.grounds : `in ${drifted.at(-1).group}: ${drifted.at(-1).grounds}`),
      drift.shortcoming,
      history,
    ],
    tone: "alarm",
  };
}

function fitConclusion() {
  if (scores.rows === 0) {
    return {heading: "No row could be answered", grounds: [files[0].unfamiliar[0]?.error], tone: "alarm"};
  }
  if (guard) return;
  const regression = model.task === "regression";
  if (labelled === 0) {
    return {
      heading: regression ? `The model expects an RMSE of ${number(scores.expected_rmse)}` :
                            `The model expects to be right about ${percent(scores.expected_accuracy)} of the rows`,
      grounds: ["no row has a target, and without those a change in how the target follows the inputs cannot be seen"],
      tone: "doubt",
    };
  }
  if (regression) {
    const low = alarmOf("coverage");
    return {
      heading: `The 95% intervals hold ${low ? "only " : ""}${percent(scores.coverage)} of the targets`,
      grounds: [`the RMSE is ${number(scores.rmse)}, where the model expects ${number(scores.expected_rmse)}`],
      tone: low && "alarm",
    };
  }
  const found = typeof scores.recall === "number" && scores.positive_class &&
      `it finds ${percent(scores.recall)} of the rows of ${scores.positive_class}`;
  return "cost" in scores ?
      {heading: `A decision costs ${number(scores.cost)} on average`,
       grounds: [`the model expects ${number(scores.expected_cost)}`, found]} :
      {heading: `The model is right about ${percent(scores.accuracy)} of the rows`,
       grounds: [`it expects ${percent(scores.expected_accuracy)}`, found]};
}

// What the reader asked for comes first: the comparison, the faults, or the groups. Then any alarm.
function conclusions() {
  const rest = [fitConclusion(), driftConclusion()].filter(Boolean);
  if (rest.at(-1)?.tone === "alarm" && scores.rows > 0 || data.asked_by) rest.reverse();
  return [gateConclusion(), ...scores.ood.map(catchConclusion), ...rest].filter(Boolean);
}

// Sections

function drawHeading() {
  document.title = `${data.title}: farpoint report`;
  const bad = scores.bad_rows > 0 ? `, and ${count(scores.bad_rows, "bad row")} that could not be answered` : "";
  const kind = guard ? "A guard" : `${model.family} ${model.task} of ${model.targets.join(", ")}, ` +
      `with ${count(model.layers.length, "layer")}`;
  const about = `${kind}, trained on ${count(model.training_rows, "row")}. ` +
      `Tested on ${count(scores.rows, "row")} of ${files[0].name}${bad}. ` +
      `Checksum ${model.checksum}.`;
  const warnings = [
    sentence(data.warning),
    labelled > 0 && labelled < scores.rows &&
        `Only ${whole(labelled)} of the ${whole(scores.rows)} rows have a target to score.`,
    data.unknown_classes > 0 && `The model does not know the class of ${count(data.unknown_classes, "row")}. ` +
        "Accuracy counts them as mistakes, and the confusion table leaves them out.",
  ].filter(Boolean).map((text) => element("p.warning", text));
  const boxes = conclusions().map(({heading, grounds, tone}) => element(
      tone ? `div.conclusion.${tone}` : "div.conclusion", element("h2", heading), list(grounds.filter(Boolean))));
  const tiles = shownScores.map((key) => {
    const [name, format, help] = SCORES[key];
    const alarm = alarmOf(key);
    return element(
        alarm ? "div.tile.alarm" : "div.tile", element("h3", name), element("strong", format(scores[key])),
        element("p", [help, alarm, basisOf(key)].filter(Boolean).join("; ")));
  });
  main.append(element("h1", data.title), element("p", about), ...warnings, ...boxes, element("div.tiles", ...tiles));
}

function drawComparison() {
  const {against} = data;
  if (!against) return;
  const card = section(`Against ${against.older}`);
  const head = ["Older", "This", "Difference", "95% interval"];
  const cells = ({older, newer, difference, lower, upper}) =>
      [...[older, newer, difference].map(number), lower === null ? "–" : `${number(lower)} to ${number(upper)}`];
  const verdict = ({verdict}) => element(verdict === "worse" ? "span.flagged" : "span", verdict ?? "");
  const rows = Object.entries(against.scores).map(([key, score]) => [key, ...cells(score), verdict(score)]);
  if (rows.length > 0) {
    table(card("Each score", `On the ${count(against.rows, "row")} that both answer and neither was trained on. ` +
                             "A score without a verdict has no say.", true),
          ["", ...head, "Verdict"], rows);
  }
  if (against.segments.length > 0) {
    table(card("Segments that got worse", `By ${against.segments[0].score}, worst first. They have no say in the verdict.`, true),
          ["", "Rows", ...head], against.segments.map((segment) =>
              [`${segment.column}: ${segment.values}`, whole(segment.rows), ...cells(segment)]));
  }
  if (against.breaking_changes.length > 0) {
    card("Changes that may break a caller", "", true).append(list(against.breaking_changes));
  }
}

function drawVerdicts(card) {
  const {groups, placed, inOrder, noun} = driftGroups();
  const bars = (label, drift, colour) => series(
      label, groups.map((group) => group.drift === drift ? group.severity : null), colour,
      {maxBarThickness: 40, minBarLength: 3});
  const limit = ({ctx, chartArea, scales}) => {
    ctx.fillStyle = "#1c2430";
    for (let x = chartArea.left; x < chartArea.right; x += 9) ctx.fillRect(x, scales.y.getPixelForValue(1), 5, 1);
  };
  const drifted = groups.filter((group) => group.drift);
  if (inOrder) drifted.sort((a, b) => placed.indexOf(b) - placed.indexOf(a));
  const where = card(
      data.drift.by ? `Verdicts by ${data.drift.by}` : "Verdicts along the file",
      `Drift in ${drifted.length} of ${count(groups.length, noun)}${inOrder && drifted.length > 1 ? ", listed newest first" : ""}. ` +
      "A bar that reaches the dashes is drift.", true);
  plot(where, [bars("no drift", false, BLUE), bars("drift", true, ALARM)],
       {x: {stacked: true, grid: {display: false}}, y: axis("change, over its limit", {min: 0, suggestedMax: 1.2})},
       {type: "bar", labels: groups.map(({group}) => shorten(group)), underlay: limit});
  if (drifted.length === 0) return;
  const changes = ({changes, grounds}) => changes.length === 0 ? grounds :
      element("span", ...changes.map(({name, change}) => element("span.reason", `${name}: ${change}`)));
  table(where, ["", "Rows", "What changed"], drifted.map((group) => [group.group, whole(group.rows), changes(group)]),
        "table.words");
}

function drawDrift() {
  const {drift} = data;
  if (!drift) return;
  const card = section("Drift");
  if (drift.groups.length > 1) drawVerdicts(card);
  for (const {name, change, groups, bins} of drift.changed.filter((column) => column.bins)) {
    const moved = (bin) => Math.abs(bin.after - bin.before);
    const shown = bins.length <= 12 ? bins : [...bins].sort((a, b) => moved(b) - moved(a)).slice(0, 12);
    const bars = (label, key, colour) =>
        series(label, shown.map((bin) => bin[key]), colour, {maxBarThickness: 22});
    plot(card(`${name}, before and after`, groups.length > 1 ? `${groups.at(-1)}: ${change}` : change),
         [bars("training", "before", GREY), bars(shorten(whereSeen(groups)), "after", ALARM)],
         {x: shareAxis("share of rows"), y: {grid: {display: false}, ticks: {autoSkip: false}}},
         {type: "bar", labels: shown.map((bin) => shorten(bin.label)), indexAxis: "y"});
  }

  const listed = drift.columns.slice(0, Math.max(drift.columns.filter((column) => column.drift).length, 3));
  const row = (name, {drift, distance, limit, change, effect}) => [
    element(drift ? "span.flagged" : "span", name), distance.toFixed(2),
    limit > 1 ? "–" : limit.toFixed(2),
    effect === null ? change : `${change}; it moves a prediction by ${Number(effect.toPrecision(2))}`,
  ];
  const rows = [...listed.map((column) => row(column.name, column)),
                ...drift.predictions.map((target) => row(`predicted ${target.name}`, target))];
  const hidden = !drift.drift && drift.groups.some((group) => group.drift);
  const help = hidden ? "Blended with the other rows, the drift is too small to show." : sentence(drift.grounds);
  if (rows.length > 0) {
    table(card("All rows together", [help, drift.history && sentence(drift.history)].join(" ").trim(), true),
          ["Column", "Distance", "Limit", "Change"], rows, "table.words");
  }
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
  const kind = "cost" in scores ? "decision" : "predicted one";
  const node = table(
      card("Confusion", `A row for each actual class, and a column for each ${kind}.`, confusion.length > 4),
      ["", ...model.classes.map((name) => element("span", name))],
      confusion.map((row, i) => [model.classes[i], ...row.map((n) => n || "")]), "table.confusion");
  // The table always fits its card, so long names over narrow columns stand upright.
  const letters = Math.max(...model.classes.flatMap((name) => name.split(" ").map((word) => word.length)));
  node.classList.toggle("upright", letters * confusion.length > 60);
  node.classList.toggle("dense", confusion.length > 16);
  confusion.forEach((row, actual) => row.forEach((n, predicted) => {
    if (n === 0) return;
    const share = n / row.reduce((a, b) => a + b);
    const {style} = node.rows[actual + 1].cells[predicted + 1];
    const colour = Chart.helpers.color(actual === predicted ? BLUE : ALARM);
    style.background = colour.alpha(0.08 + 0.92 * share).rgbString();
    if (share > 0.6) style.color = "white";
  }));
}

function drawThresholds(card, {class: name, points, chosen}) {
  const curve = (key) => points.map((point) => ({x: point.x, y: point[key]}));
  const costed = "cost" in scores, mark = typeof chosen === "number";
  plot(card("Cost and recall against the threshold",
            `If every row from this probability up is called ${name}.` +
            (costed ? "" : " Without costs, each mistake costs 1.") +
            (mark ? ` The model decides at ${percent(chosen)}.` : "")),
       [line("cost of a row", curve("cost"), ALARM, {yAxisID: "cost"}), line("recall", curve("recall"), BLUE),
        line("precision", curve("precision"), GREY, {borderWidth: 1}),
        ...mark ? [guide("", [chosen, 0], [chosen, 1])] : []],
       {x: shareAxis(`probability of ${shorten(name)}`, {max: Math.min(1, Math.max(points[0].x, 1.2 * (chosen ?? 0)))}),
        y: shareAxis("recall and precision", {max: 1}),
        cost: axis("cost of a row", {position: "right", min: 0, grid: {display: false}})});
}

function drawPredictions() {
  const card = section("Predictions");
  for (const fit of data.fits ?? []) drawFit(card, fit);
  if (labelled === 0) return;
  if (data.classes?.thresholds) drawThresholds(card, data.classes.thresholds);
  if (data.classes?.confusion) drawConfusion(card, data.classes.confusion);
  if (data.classes) {
    const bins = data.classes.reliability;
    const pointRadius = bins.map((bin) => 2 + 8 * Math.sqrt(bin.rows / labelled));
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
    const sets = [scores, scores.unflagged, scores.flagged];
    const targeted = labelled < scores.rows ? [["With a target", ...sets.map((set) => whole(set.labelled_rows))]] : [];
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
  if (guard || scores.rows === 0) return;
  const card = section("Uncertainty");
  const groups = files.map((file, i) => ({...file, colour: colourOf(i)})).filter((file) => file.shares);
  if (data.flagged) groups.splice(1, 0, {...data.flagged, colour: ALARM});
  const parts = [["parametric", BLUE], ["non-parametric", ALARM], ["propagated", "#d39a00"],
                 ["noise", "#c3cad4"]].slice(0, files[0].shares.length);
  // A memory's GP is rough, so it takes most scatter between close rows for detail, and not for noise.
  const nonparametric = data.has_memory && model.task === "regression" ?
      "what the nearest training rows leave open. Ordinary rows have it too, and it holds any scatter that " +
      "finer data might explain" : "how far the row is from the inducing points. Ordinary rows have some too";
  const label = ({name, size}, i) =>
      i === 0 ? shorten(name) : [shorten(name), `${Number((size / groups[0].size).toPrecision(2))} × the variance`];
  plot(card("The variance split", `Parametric: too few rows. Non-parametric: ${nonparametric}. ` +
                                  "Propagated: doubt in the hidden layers."),
       parts.map(([name, colour], i) =>
           series(name, groups.map((group) => group.shares[i]), colour, {maxBarThickness: 44})),
       {x: shareAxis("mean share of a row's variance", {stacked: true, max: 1}),
        y: {stacked: true, grid: {display: false}}},
       {type: "bar", labels: groups.map(label), indexAxis: "y"});
  plot(card("Non-parametric variance by layer",
            "Unfamiliar rows should stay above the test rows in every layer."),
       groups.map((group) => line(shorten(group.name), group.layers, group.colour, {pointRadius: 4})),
       {x: {offset: true}, y: logAxis("median variance")},
       {type: "line", labels: files[0].layers.map((_, i) => `layer ${i + 1}`)});
}

function drawDetection() {
  if (scores.rows === 0) return;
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
    const bad = result.bad_rows > 0 ? ` That includes ${count(result.bad_rows, "bad row")}, which cannot be answered.` : "";
    const curve = (key, points, colour) =>
        line(`${key}: AUROC ${result[key].auroc.toFixed(3)}`, points, colour, {clip: false});
    plot(card(`ROC for ${file.name}`, `${count(result.rows + result.bad_rows, "row")}${flagged}.${bad}`),
         [curve("ood_score", file.score_roc, colourOf(i + 1)),
          curve("distributional_entropy", file.entropy_roc, GREY), guide("", [0, 0], [1, 1])],
         {x: shareAxis("test rows flagged", {max: 1}),
          y: shareAxis("unfamiliar rows flagged", {max: 1})});
  });
}

function reasonOf({name, value, range, within, expected, time, new: unseen}, flagged) {
  const date = (seconds) => new Date(1000 * seconds).toJSON()?.slice(time === "dated" ? 0 : 11, 19) ?? seconds;
  const odd = flagged && (within || !range) && (expected ?? null) !== null;
  const remark = unseen ? "new" : odd ? `odd with the other values, which suggest ${number(expected)}` :
      range && !within ? `outside ${range.map(number).join(" to ")}` : "";
  return element("span.reason", `${name} = `, element("b", time ? date(value) : number(value)),
                 element("small", remark && ` (${remark})`));
}

function drawRows(card, rows) {
  const pValue = (row) => element(row.flagged ? "span.flagged" : "span", number(row.p));
  const figure = (row) => element(
      "figure",
      Object.assign(element("img"),
                    {src: `data:image/png;base64,${row.png}`, alt: row.place, title: row.place}),
      element("figcaption", element("b", row.place.match(/#\d+$|[^/#]*$/)[0]), element("br"),
              `read as ${row.prediction}`, element("br"), "p = ", pValue(row)));
  if (model.image) return card.append(element("div.gallery", ...rows.map(figure)));
  const predicted = (cell) => guard ? [] : [cell];
  // Beside a value that is out of its range, every other value looks odd.
  const blame = ({error, reasons, flagged}) => error || element("span", ...reasons
      .filter(({within}) => !(within && reasons[0].within === false)).map((reason) => reasonOf(reason, flagged)));
  table(card, ["Where", "Score", "p-value", ...predicted("Prediction"), "Most to blame"],
        rows.map((row) => [row.place, number(row.score), pValue(row), ...predicted(number(row.prediction)),
                           blame(row)]),
        "table.words");
}

function drawFlagged(file, faults) {
  const card = section(faults ? `The faults of ${file.name}` : `The most unfamiliar ${model.image ? "images" : "rows"}`);
  if (file.causes.length > 0) {
    const flagged = file.causes.reduce((sum, cause) => sum + cause.rows, 0);
    table(card(`Causes in ${file.name}`, `The ${count(flagged, "flagged row")}, by the input most to blame.`, true),
          ["Cause", "Rows", "Share"], file.causes.map(({name, rows}) => [name, whole(rows), percent(rows / flagged)]));
  }
  drawRows(card(file.name, model.image ? "As the model sees them, worst first." :
                           "The worst of each cause in turn. A range is that of the training rows.", true),
           file.unfamiliar);
  if (faults && calibrated && file.missed.length > 0) {
    drawRows(card(`Missed in ${file.name}`, "Some that were not flagged, from the nearest miss down.", true), file.missed);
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
for (const file of files.slice(1)) drawFlagged(file, true);
if (data.asked_by) drawDrift();
drawPredictions();
if (!data.asked_by) drawDrift();
drawMaps();
drawVariance();
drawDetection();
drawFlagged(files[0], false);
drawModel();
document.body.dataset.drawn = "true";
