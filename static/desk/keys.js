// An element with data-key="x" is pressed by that key, unless the editor is typing.
// Inside a focused [data-keys] block, the block's own keys come first. Shift-T goes to Today from anywhere.
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  // unfold's shortcuts listen on the window. Without this, typing "c" in a select would open the page for adding a row.
  if (event.target.closest("select") && event.key.length === 1) event.stopPropagation();
  if (event.target.closest("input:not([type=checkbox], [type=radio]), textarea, select, [contenteditable]")) return;
  const selector = `[data-key="${CSS.escape(event.key)}"]:not(:disabled)`;
  const own = event.target.closest("[data-keys]")?.querySelector(selector);
  const target = own ?? [...document.querySelectorAll(selector)].find((each) => !each.closest("[data-keys]"));
  if (!target && event.key === "T" && document.getElementById("nav-sidebar")) location.assign("/admin/");
  if (!target) return;
  event.preventDefault();
  event.stopPropagation();
  if (target.matches("input, textarea, select")) target.focus();
  else target.click();
});
