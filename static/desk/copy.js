// A button with data-copy puts a textarea's text on the clipboard. With data-rich, editors that take HTML get it formatted.
// This uses the copy event because navigator.clipboard is missing on a desk that is served over plain HTTP.
document.addEventListener("click", ({ target }) => {
  if (!target.dataset.copy) return;
  const { value } = document.getElementById(target.dataset.copy);
  const fill = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", value);
    if ("rich" in target.dataset) event.clipboardData.setData("text/html", value);
    for (const status of document.querySelectorAll("#copy [role=status]")) {
      status.textContent = target.parentElement.contains(status) ? document.getElementById("copy").dataset.copied : "";
    }
  };
  // Safari copies only while something is selected.
  getSelection().selectAllChildren(target.closest("section").querySelector("h2"));
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
  getSelection().removeAllRanges();
});
