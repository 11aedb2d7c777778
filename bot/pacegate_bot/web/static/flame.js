// Names the flame graph's box that has the pointer or the focus, and moves the focus with the arrow keys.
// The graph stays a single tab stop. Each caller is followed by its callees, in the document's order.
const row = (box) => Number(box?.dataset.row);

for (const figure of document.querySelectorAll(".flame")) {
  const graph = figure.querySelector("svg");
  const boxes = [...graph.querySelectorAll("a")];
  const moves = {
    ArrowUp: (at) => boxes.slice(0, at).findLast((box) => row(box) < row(boxes[at])),
    ArrowDown: (at) => (row(boxes[at + 1]) > row(boxes[at]) ? boxes[at + 1] : undefined),
    ArrowLeft: (at) => boxes.slice(0, at).findLast((box) => row(box) === row(boxes[at])),
    ArrowRight: (at) => boxes.slice(at + 1).find((box) => row(box) === row(boxes[at])),
  };
  const name = (box) => {
    if (box) figure.querySelector(".selected").textContent = box.querySelector("title").textContent;
  };

  graph.addEventListener("pointerover", (event) => name(event.target.closest("a")));
  figure.addEventListener("focusin", (event) => boxes.includes(event.target) && name(event.target));
  graph.addEventListener("keydown", (event) => {
    if (!moves[event.key] || event.altKey || event.metaKey || !boxes.includes(event.target)) return;
    event.preventDefault();
    const next = moves[event.key](boxes.indexOf(event.target));
    if (!next) return;
    for (const box of boxes) box.tabIndex = box === next ? 0 : -1;
    next.focus();
  });
  figure.querySelector(".arrows").hidden = false;
}
