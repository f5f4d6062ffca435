// Cells sort by their data-rank, a number, or their data-key, a text. Those with neither always come last.
const body = document.querySelector("#watchlist tbody"), headings = document.querySelectorAll("#watchlist th");
const rows = [...body.rows], words = new Intl.Collator(undefined, { numeric: true });
const isBlank = ({ rank, key }) => (rank ?? key) === undefined;

function sortBy(heading, sign = heading.ariaSort === "ascending" ? -1 : 1) {
  history.replaceState({ column: heading.cellIndex, sign }, ""); // so that Back finds the same order
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...rows.toSorted((...pair) => {
    const [a, b] = pair.map((row) => row.cells[heading.cellIndex].dataset);
    return isBlank(a) - isBlank(b) || sign * (a.rank ? a.rank - b.rank : words.compare(a.key, b.key));
  }));
}

for (const heading of headings) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: heading.textContent });
  button.onclick = () => sortBy(heading);
  heading.replaceChildren(button);
}
if (history.state?.sign) sortBy(headings[history.state.column], history.state.sign);
