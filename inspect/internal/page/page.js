document.addEventListener("input", (event) => {
  if (event.target.type !== "search") return;
  const wanted = event.target.value.trim().toLowerCase();
  for (const item of event.target.closest("section").querySelectorAll("[data-search]")) {
    item.hidden = !item.textContent.toLowerCase().includes(wanted);
    if (wanted && !item.hidden && item.tagName === "DETAILS") item.open = true;
  }
});
document.addEventListener("click", (event) => {
  const fold = event.target.dataset.fold;
  if (!fold) return;
  for (const details of event.target.closest("section").querySelectorAll("details")) {
    details.open = fold === "open";
  }
});
