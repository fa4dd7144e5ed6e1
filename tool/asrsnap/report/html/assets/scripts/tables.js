// Sorting a table by any column, and unfolding a long one. A cell sorts by its data-value, or else by its text.

const naturally = new Intl.Collator("en", { numeric: true });

function sortValue(cell, isNumber) {
  const value = cell.dataset.value ?? cell.textContent.trim();
  return isNumber ? parseFloat(value.replaceAll(",", "")) : value;
}

function sortBy(heading) {
  const table = heading.closest("table");
  const isNumber = heading.classList.contains("number");
  // Numbers start with the highest, which is the worst; a second click turns the order round.
  const descending = heading.hasAttribute("aria-sort") ? heading.getAttribute("aria-sort") === "ascending" : isNumber;
  const sign = descending ? -1 : 1;
  const compare = (one, other) => {
    const [a, b] = [one, other].map((row) => sortValue(row.cells[heading.cellIndex], isNumber));
    if (!isNumber) return sign * naturally.compare(a, b);
    if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b); // blanks go last
    return sign * (a - b);
  };
  const body = table.querySelector("tbody:last-of-type"); // a body before it holds a pinned row
  body.append(...[...body.rows].sort(compare));
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

for (const button of document.querySelectorAll("thead button")) {
  button.addEventListener("click", () => sortBy(button.closest("th")));
}

for (const button of document.querySelectorAll("button.unfold")) {
  button.addEventListener("click", () => {
    button.previousElementSibling.classList.remove("folded");
    button.remove();
  });
}
