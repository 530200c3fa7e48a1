"use strict";
const photos = document.getElementById("photos");
const table = JSON.parse(photos.dataset.table);
const cards = [...photos.children];
let unsaved = false;

// Each picture is stored once, and its reflection borrows it.
for (const copy of photos.querySelectorAll("img.copy")) {
  copy.src = copy.closest(".both").querySelector("img").src;
}

const chosen = (index) => cards[index]?.querySelector(":checked").value ?? table[index][1];

photos.addEventListener("change", () => {
  const changed = cards.filter((card, index) => chosen(index) !== card.dataset.verdict);
  document.getElementById("changes").value = `${changed.length} corrected`;
  unsaved = true;
});

document.querySelector(".tools").addEventListener("change", ({ target }) => {
  for (const card of cards) {
    if (card.dataset.verdict === target.value) card.hidden = !target.checked;
  }
});

document.getElementById("download").addEventListener("click", () => {
  const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
  const lines = table.map(([file, verdict, p], index) =>
    [quoted(file), chosen(index), p, chosen(index) !== verdict].join(","),
  );
  const csv = ["\ufefffile,verdict,p_mirrored,corrected", ...lines, ""].join("\r\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  link.download = "reviewed.csv";
  link.click();
  unsaved = false;
});

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
