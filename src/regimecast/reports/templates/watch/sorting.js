// Cells sort by their data-rank, a number, or their data-key, a text. Those with neither always come last.
const ASCENDING = 1;
const DESCENDING = -1;

const body = document.querySelector("#watchlist tbody");
const headings = document.querySelectorAll("#watchlist th");
const rows = [...body.rows];
const collator = new Intl.Collator(undefined, { numeric: true });

function isBlank(cell) {
  return cell.rank === undefined && cell.key === undefined;
}

function compareCells(first, second, sign) {
  if (isBlank(first) || isBlank(second)) return isBlank(first) - isBlank(second);
  if (first.rank) return sign * (first.rank - second.rank);
  return sign * collator.compare(first.key, second.key);
}

function sortBy(heading, sign) {
  const column = heading.cellIndex;
  // The Back button then finds the same order.
  history.replaceState({ column, sign }, "");
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = sign === ASCENDING ? "ascending" : "descending";
  const sorted = rows.toSorted((first, second) =>
    compareCells(first.cells[column].dataset, second.cells[column].dataset, sign),
  );
  body.append(...sorted);
}

for (const heading of headings) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = heading.textContent;
  button.onclick = () => sortBy(heading, heading.ariaSort === "ascending" ? DESCENDING : ASCENDING);
  heading.replaceChildren(button);
}
if (history.state?.sign) sortBy(headings[history.state.column], history.state.sign);
