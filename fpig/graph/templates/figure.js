(() => {
  const figure = document.currentScript.parentElement;
  const all = (selector, root = figure) => [...root.querySelectorAll(selector)];
  const [stage, svg, tip] = [".stage", "svg", ".tip"].map((name) => figure.querySelector(name));
  const [nodes, edges, checkboxes] = [all(".node"), all(".edge"), all("input")];
  const size = svg.viewBox.baseVal;
  const fillsPage = figure.parentElement === document.body;
  const READABLE = 0.8;
  let scale = 1;

  function filter() {
    const hidden = new Set(checkboxes.filter((box) => !box.checked).map((box) => box.value));
    for (const part of all("[data-class]")) {
      part.classList.toggle("off", hidden.has(part.dataset.class));
    }
    for (const node of nodes) {
      node.classList.toggle("off", !node.querySelector("[data-class]:not(.off)"));
    }
  }

  function tickAll(checked) {
    for (const box of checkboxes) box.checked = checked;
    filter();
  }

  function point(part, x, y) {
    svg.classList.toggle("pointing", Boolean(part));
    tip.hidden = !part;
    if (!part) return;
    const ends = (edge) => [edge.dataset.source, edge.dataset.target];
    const lit = edges.filter((edge) => edge === part || ends(edge).includes(part.dataset.node));
    const touched = new Set(lit.filter((edge) => !edge.matches(".off")).flatMap(ends));
    for (const edge of edges) edge.classList.toggle("lit", lit.includes(edge));
    for (const node of nodes) {
      node.classList.toggle("lit", node === part || touched.has(node.dataset.node));
    }
    tip.textContent = part.dataset.tip;
    tip.style.left = tip.style.top = 0;
    const beside = (at, length, room) => Math.max(0, at + 16 + length > room ? at - 12 - length : at + 16);
    tip.style.left = `${beside(x, tip.offsetWidth, innerWidth)}px`;
    tip.style.top = `${beside(y, tip.offsetHeight, innerHeight)}px`;
  }

  // What lies at (x, y) in the window stays there.
  function zoom(to, x, y) {
    const [frame, before] = [stage.getBoundingClientRect(), svg.getBoundingClientRect()];
    x ??= frame.left + frame.width / 2;
    y ??= frame.top + frame.height / 2;
    scale = Math.min(6, Math.max(0.05, to));
    svg.style.width = `${size.width * scale}px`;
    const after = svg.getBoundingClientRect();
    stage.scrollBy(
      after.left + ((x - before.left) / before.width) * after.width - x,
      after.top + ((y - before.top) / before.height) * after.height - y,
    );
  }

  function fittingScale() {
    const height = fillsPage ? stage.offsetHeight : parseFloat(getComputedStyle(stage).maxHeight);
    return Math.min(1.4, (stage.offsetWidth - 4) / size.width, (height - 4) / size.height);
  }

  const actions = {
    all: () => tickAll(true),
    none: () => tickAll(false),
    in: () => zoom(scale * 1.3),
    out: () => zoom(scale / 1.3),
    fit: () => zoom(fittingScale()),
  };
  for (const button of all("button")) button.onclick = actions[button.dataset.act];
  figure.addEventListener("change", filter);
  stage.addEventListener("pointermove", (event) => {
    const dragging = event.buttons === 1 && event.pointerType === "mouse";
    if (dragging) stage.scrollBy(-event.movementX, -event.movementY);
    point(dragging ? null : event.target.closest("[data-tip]"), event.clientX, event.clientY);
  });
  stage.addEventListener("pointerleave", () => point(null));
  for (const node of nodes) {
    node.addEventListener("focus", () => {
      const box = node.getBoundingClientRect();
      point(node, box.right, box.top);
    });
    node.addEventListener("blur", () => point(null));
  }
  stage.addEventListener("wheel", (event) => {
    // Inside a longer page the wheel must go on scrolling. A pinch arrives with ctrlKey set.
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (sideways || !(fillsPage || event.ctrlKey)) return;
    event.preventDefault();
    zoom(scale * Math.exp(-event.deltaY / 500), event.clientX, event.clientY);
  }, { passive: false });

  filter();
  // Inside a report the graph is short, and opens whole.
  zoom(fillsPage ? Math.max(READABLE, fittingScale()) : fittingScale());
  stage.scrollTo(stage.dataset.focus * scale, 0);
})();
