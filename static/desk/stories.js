// The issue editor's list of stories: its filters, its ticks and its bulk selection. editor.js sends the actions.
const storyList = (() => {
  const list = document.getElementById("story-list");
  const filters = document.getElementById("story-filters");
  let controller = null;

  function setTick(tick, isTicked) {
    Object.assign(tick, { ariaChecked: String(isTicked), value: isTicked ? "untick" : "add" });
  }

  function updateTicks() {
    const drafted = new Set([...document.querySelectorAll("#draft [data-story]")].map((row) => row.dataset.story));
    for (const row of document.querySelectorAll("#story-list [data-story]")) {
      const tick = row.querySelector(".story-tick");
      if (drafted.has(row.dataset.story)) row.querySelector(".issue-why")?.remove();
      setTick(tick, drafted.has(row.dataset.story));
    }
  }

  // With `moreLink`, the next page takes the place of that link. Otherwise the first page replaces the list.
  async function load(moreLink) {
    if (!list?.isConnected) return;
    controller?.abort();
    const { signal } = (controller = new AbortController());
    const query = new URLSearchParams(new FormData(filters));
    if (moreLink) query.set("offset", moreLink.dataset.offset);
    try {
      const reply = await request(`${filters.dataset.url}?${query}`, null, signal);
      if (reply.status !== 200 || reply.isRedirected) return tell(explainFailure(reply), "bad");
      const hadFocus = list.contains(document.activeElement) && document.activeElement.closest(".issue-row");
      const index = hadFocus ? rowsOf(list).indexOf(hadFocus) : -1;
      if (moreLink) moreLink.replaceWith(...reply.page.body.children);
      else list.replaceChildren(...reply.page.body.children);
      updateTicks();
      if (hadFocus) focusOn(rowsOf(list)[index]);
    } catch {
      if (!signal.aborted) tell(board().dataset.offline, "bad");
    }
  }

  // On a phone the two tabs share the page's scrollbar, so each remembers its own offset.
  const scrollByTab = {};

  function showTab(name) {
    const scroller = document.scrollingElement;
    scrollByTab[document.body.dataset.tab ?? "draft"] = scroller.scrollTop;
    document.body.dataset.tab = name;
    scroller.scrollTop = scrollByTab[name] ?? 0;
  }

  filters?.addEventListener("input", ({ target }) => target.name && load().then(() => list.scrollTo(0, 0)));
  filters?.addEventListener("submit", (event) => {
    event.preventDefault();
    load().then(() => focusOn(rowsOf(list)[0]));
  });

  document.addEventListener("click", (event) => {
    if (event.target.matches("#story-list [data-offset]")) {
      event.preventDefault();
      load(event.target);
    } else if (event.target.matches("#select-all, #select-several")) {
      const isSelected = event.target.matches("#select-all:checked");
      for (const box of list.querySelectorAll("[data-select]")) box.checked = isSelected;
    } else if (event.target.matches("button[data-tab]")) {
      showTab(event.target.dataset.tab);
    }
  });

  return {
    load,
    updateTicks,

    // The bulk buttons act on the selected stories, and so do the keys of a selected row. A tick shows at once.
    prepare(form, data) {
      if (!form.closest("#stories")) return;
      const isBulk = form.id === "story-bulk" || form.querySelector("[data-select]:checked");
      if (isBulk && ["add", "untick", "set-lead", "set-quick"].includes(data.get("do"))) {
        data.delete("story");
        for (const box of list.querySelectorAll("[data-select]:checked")) data.append("story", box.closest("[data-story]").dataset.story);
        for (const box of document.querySelectorAll("[data-select], #select-all")) box.checked = false;
      }
      if (!["add", "untick"].includes(data.get("do"))) return;
      for (const id of data.getAll("story")) setTick(list.querySelector(`#story-${id} .story-tick`), data.get("do") === "add");
    },
  };
})();
