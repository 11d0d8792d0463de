// Shows the newest issue in the theme and colour that the publication's form holds, before they are saved.
document.addEventListener("DOMContentLoaded", () => {
  const preview = document.getElementById("appearance");
  const { theme, accent } = preview.closest("form").elements;

  function show() {
    const query = new URLSearchParams({ theme: theme.value, accent: accent.value, outlet: preview.dataset.outlet ?? "page" });
    // Setting src would add a step to the browser's history.
    preview.querySelector("iframe").contentWindow.location.replace(`${preview.dataset.url}?${query}`);
  }

  preview.addEventListener("click", ({ target }) => {
    const group = target.matches("button") && target.parentElement;
    if (!group) return;
    for (const button of group.children) button.ariaPressed = button === target;
    preview.dataset[group.dataset.choice] = target.value;
    if (group.dataset.choice === "outlet") show();
  });
  for (const field of [...theme, accent]) field.addEventListener("change", show);
  show();
});
