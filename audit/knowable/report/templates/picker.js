"use strict";
const byId = (id) => document.getElementById(id);
const packed = JSON.parse(byId("ledgers").textContent);

// A column is stored as pairs: a difference from the number before, and how many times in a row it occurs.
function expand(runs) {
  const numbers = [];
  for (let i = 0, number = 0; i < runs.length; i += 2) {
    for (let n = 0; n < runs[i + 1]; n++) numbers.push((number += runs[i]));
  }
  return numbers;
}

function reader(column) {
  if (column.lists) {
    const slots = column.lists.map(expand);
    return (row) => slots.map((slot) => slot[row]).filter((item) => item >= 0);
  }
  const numbers = expand(column.words || column.numbers);
  return (row) => (column.words ? packed.words[numbers[row]] : numbers[row]);
}

function table(columns) {
  const readers = Object.entries(columns).map(([name, column]) => [name, reader(column)]);
  return (row) => Object.fromEntries(readers.map(([name, read]) => [name, read(row)]));
}

const originAt = table(packed.origins);
const fitAt = table(packed.fits);
const slider = byId("origin");
const count = Number(slider.max) + 1;
const rows = [...document.querySelectorAll("#picture .row")];
const grouped = (number) => number.toLocaleString("en");

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function fitRow(fit, isLate) {
  const row = document.createElement("tr");
  const known = (time) => time && `known at ${time}`;
  const cells = [
    [fit.name, `${fit.role}, ${fit.location}`],
    [grouped(fit.rows), fit.first_row && `${fit.first_row} to ${fit.last_row}`],
    [fit.latest_feature, known(fit.features_known)],
    [fit.latest_label, known(fit.labels_known)],
  ];
  for (const [main, detail] of cells) row.insertCell().append(main || "–", element("small", detail));
  if (isLate) row.cells[0].firstChild.after(element("strong", " ✕ beyond the origin", "late"));
  return row;
}

function describe(origin, position) {
  const sentences = [`Origin ${grouped(position + 1)} of ${grouped(count)}.`];
  const decisions = `${grouped(origin.decisions)} decision${origin.decisions === 1 ? "" : "s"}`;
  sentences.push(`${decisions}, ${origin.affected ? grouped(origin.affected) : "none"} reached by a leak.`);
  if (origin.latest_input) sentences.push(`The latest input is about ${origin.latest_input}.`);
  if (origin.known) sentences.push(`All that was read is known at ${origin.known}.`);
  if (origin.outcome) sentences.push(`The outcome is that of ${origin.outcome}.`);
  if (!origin.fits.length) sentences.push("No fit stands behind it.");
  return sentences.join(" ");
}

function pick(wanted) {
  const position = Math.min(Math.max(wanted, 0), count - 1);
  const origin = originAt(position);
  slider.value = position;
  slider.setAttribute("aria-valuetext", origin.time);
  byId("origin-time").textContent = origin.time;
  byId("origin-summary").textContent = describe(origin, position);
  byId("origin-fits").hidden = !origin.fits.length;
  byId("origin-fits").tBodies[0].replaceChildren(
    ...origin.fits.map((fit) => fitRow(fitAt(fit), origin.late_fits.includes(fit))),
  );
  const distance = (row) => Math.abs(row.dataset.origin - position);
  const nearest = rows.reduce((best, row) => (distance(row) < distance(best) ? row : best));
  for (const row of rows) row.classList.toggle("picked", row === nearest);
}

const firstWhere = (test) => Array.from({ length: count }).findIndex((_, position) => test(originAt(position)));

slider.addEventListener("input", () => pick(Number(slider.value)));
byId("previous").addEventListener("click", () => pick(Number(slider.value) - 1));
byId("next").addEventListener("click", () => pick(Number(slider.value) + 1));
byId("find").addEventListener("input", ({ target }) => {
  const text = target.value.trim();
  const found = firstWhere(({ time }) => time.startsWith(text) || time === `row ${text}`);
  if (found >= 0) pick(found);
});
for (const row of rows) row.addEventListener("click", () => pick(Number(row.dataset.origin)));

byId("origin-ledger").hidden = false;
pick(firstWhere((origin) => origin.affected));
