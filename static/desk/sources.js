// A [data-trial] button posts its form, unsaved, and shows the answer in #trial. With data-live it does so as one types.
document.addEventListener("DOMContentLoaded", () => {
  const button = document.querySelector("[data-trial]");
  if (!button) return;
  const panel = document.getElementById("trial");
  const busy = (state) => [button, panel].forEach((each) => each.setAttribute("aria-busy", state));
  let latest, pause;

  async function run() {
    const mine = (latest = Symbol());
    busy(true);
    const reply = await fetch(button.dataset.trial, { method: "POST", body: new FormData(button.form) }).catch(() => null);
    const html = reply?.ok && !reply.redirected ? await reply.text() : null;
    if (mine !== latest) return;
    if (html === null) panel.textContent = panel.dataset.failed;
    else panel.innerHTML = html;
    busy(false);
  }

  button.addEventListener("click", run);
  if ("live" in button.dataset) {
    const soon = () => {
      clearTimeout(pause);
      pause = setTimeout(run, 600);
    };
    button.form.addEventListener("input", soon);
    // The source picker announces its changes through jQuery alone.
    window.django?.jQuery(button.form).on("change", soon);
    run();
  }
});
