{
  // listed reports whether a list such as "0-3,7" has the number, or is cut short and may have it.
  const listed = (list, n) => list.includes("…") || list.split(",").some((span) => {
    const [first, last = first] = span.split("-").map(Number);
    return first <= n && n <= last;
  });

  // ownText leaves out the items inside an item.
  const ownText = (element) => [...element.childNodes].map((child) =>
    child.nodeType === Node.TEXT_NODE ? child.data : child.matches?.("[data-search]") ? " " : ownText(child)).join("");

  // matcher returns the test for a search. Ranks and nodes are found inside folded lists.
  const matcher = (wanted, rank) => {
    const host = wanted.match(/^([a-z][\w.-]*?)(\d+)$/);
    return (item) => {
      if (rank && item.dataset.ranks) return listed(item.dataset.ranks, Number(rank));
      const text = ownText(item).toLowerCase();
      if (rank) return [...text.matchAll(/\branks? ([\d,…-]+)/g)].some(([, list]) => listed(list.replace(/,$/, ""), Number(rank)));
      return text.includes(wanted) || host !== null && [...text.matchAll(/([\w.-]+)\[([\d,-]+)\]/g)]
        .some(([, name, list]) => name === host[1] && listed(list, Number(host[2])));
    };
  };

  document.addEventListener("input", ({ target: box }) => {
    const status = box.type === "search" && box.nextElementSibling;
    if (!status?.matches?.(".nothing-found")) return;
    const wanted = box.value.trim().toLowerCase(), rank = wanted.match(/^ranks?\s*(\d+)$/)?.[1];
    const section = box.closest("section"), matches = matcher(wanted, rank);
    const items = [...section.querySelectorAll("[data-search]")].filter((item) => item.closest("section") === section);
    const shown = new Set(wanted ? items.filter(matches) : items);
    const outer = (item) => item.parentElement.closest("[data-search]");
    // A function is shown with all that it calls, and a rank only with its own stack.
    if (!rank) for (const item of items) if (shown.has(outer(item))) shown.add(item);
    for (const item of shown) if (outer(item)) shown.add(outer(item));
    for (const item of items) {
      item.hidden = !shown.has(item);
      if (wanted && !item.hidden && item.tagName === "DETAILS") item.open = true;
    }
    status.textContent = shown.size || !wanted ? "" : `Nothing matches “${box.value.trim()}”.`;
  });

  document.addEventListener("click", (event) => {
    const fold = event.target.dataset.fold;
    if (!fold) return;
    for (const details of event.target.closest("section").querySelectorAll("details")) {
      details.open = fold === "open";
    }
  });
}
