"use strict";

// The page is whole without this script, which only hides and highlights.
const PAGE = 12;
const byId = (id) => document.getElementById(id);

function enableFilters(form) {
  const cards = [...document.querySelectorAll(".prediction")];
  let limit = PAGE;

  function update() {
    const words = byId("search").value.normalize("NFKC").toLowerCase().split(/\s+/);
    const relation = byId("relation").value;
    const type = byId("type").value;
    const matches = cards.filter(
      ({ dataset }) =>
        words.every((word) => dataset.search.includes(word)) &&
        (!relation || dataset.relation === relation) &&
        (!type || dataset.types.split(" ").includes(type)) &&
        (!byId("novel").checked || "novel" in dataset) &&
        Number(dataset.score) >= Number(byId("score").value),
    );
    const shown = new Set(matches.slice(0, limit));
    for (const card of cards) card.hidden = !shown.has(card);
    byId("matches").textContent = `${matches.length} found`;
    byId("more").hidden = matches.length <= limit;
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    limit = PAGE;
    update();
  });
  byId("more").addEventListener("click", () => {
    limit += 2 * PAGE;
    update();
  });
  form.hidden = false;
  update();
}

function enableMap(map) {
  const buttons = [...map.querySelectorAll("button")];
  const groups = [...map.querySelectorAll("g")];
  for (const button of buttons) {
    button.addEventListener("click", () => {
      const chosen = button.getAttribute("aria-pressed") === "true" ? null : button;
      buttons.forEach((other, place) => {
        other.setAttribute("aria-pressed", other === chosen);
        groups[place].classList.toggle("faded", chosen !== null && other !== chosen);
      });
    });
  }
  // A phone shows no tooltips.
  map.addEventListener("pointerover", ({ target }) => {
    if (target.matches("circle")) byId("pointed").textContent = target.textContent;
  });
}

if (byId("filters")) enableFilters(byId("filters"));
document.querySelectorAll(".map").forEach(enableMap);
