// The issue editor without page loads: a form is sent with fetch, and the board is updated to the one that comes back.
// Keys that press a button are in keys.js; here are moving about, merging and dragging. unsaved.js keeps what is typed.
const board = () => document.getElementById("board");
const rowsOf = (node) => [...node.querySelectorAll(".issue-row")];
const sideOf = (row) => row?.closest("#draft, #stories") ?? board().querySelector("#draft") ?? board();
const typing = (node) => node.closest("input:not([type=checkbox]), textarea, select");
let busy = false;
let marked = null;
let dragged = null;
// By column id.
const lastFocused = {};
// Keys pressed while a change is on its way are played afterwards, so a quick editor loses none.
const held = [];
// So are buttons: each item holds the arguments of `load`.
const queued = [];
// By form, the text that it last tried to save. A refused text is not sent again merely because its field lost the focus.
const attempted = new WeakMap();
// The form whose summary is being put together from the source's sentences.
let quoting = null;
// An action's reply leaves out the checks. They are requested after this many milliseconds without another action.
const CHECK_DELAY = 300;
let checkController = null;
// Whether the last action changed the list of stories, as its undo then does too.
let changedStoryList = false;

function tell(content, tone) {
  const card = Object.assign(document.createElement("div"), { className: `desk-card ${tone}` });
  card.append(content);
  board().querySelector(".issue-toast").replaceChildren(card);
}

function focusOn(node) {
  node?.focus({ preventScroll: true });
  (node?.closest(".issue-row") ?? node)?.scrollIntoView({ block: "nearest" });
  if (typeof node?.selectionStart === "number") node.setSelectionRange(node.value.length, node.value.length);
}

function settle(then, was) {
  const find = (selector) => selector && board().querySelector(selector);
  const rows = was ? rowsOf(find(`#${was.side}`) ?? board()) : [];
  const nearby = was && (find(was.id && `#${was.id}`) ?? rows[Math.min(was.index, rows.length - 1)]);
  focusOn(find(then) ?? (was?.side === "stories" ? nearby : (find("[data-focus]") ?? nearby)));
}

async function request(url, body, signal, mode = "without-checks") {
  const hashes = [...board().querySelectorAll("[data-hash]")].map((part) => part.dataset.hash).join(" ");
  const fragment = document.getElementById("story-list") && { "X-Board-Only": mode, "X-Known-Hashes": hashes };
  const headers = { "X-Requested-With": "fetch", ...fragment };
  const reply = await fetch(url, { method: body ? "POST" : "GET", body, headers, signal });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  return { status: reply.status, url: reply.url, isRedirected: reply.redirected, page, toast: page.querySelector(".issue-toast") };
}

function explainFailure({ status, url, page }) {
  const loggedOut = document.getElementById("logged-out").content.cloneNode(true);
  const login = loggedOut.querySelector("a");
  if (new URL(url).pathname !== login.getAttribute("href")) {
    return page.querySelector("[data-forbidden]")?.textContent ?? `${board().dataset.failed} (${status})`;
  }
  // This page redirects to the login form, which returns here.
  login.setAttribute("href", location.pathname + location.search);
  return loggedOut;
}

// Gives the reply to show. The page is loaded again as it was if the form was refused, or if the reply would close a
// form that still has unsaved text.
async function exchange(url, body, saves) {
  const reply = await request(url, body);
  if (!body) return reply;
  reply.succeeded = Boolean(reply.toast?.querySelector(".good"));
  if (reply.succeeded) unsaved.saved(body, saves);
  // Logging in again, in another tab, gives forms a new token.
  const outdated = reply.status === 403 && !reply.page.querySelector("[data-forbidden]");
  if (!outdated && reply.status !== 409 && !(reply.toast && unsaved.within(".issue-block-form"))) return reply;
  const same = await request(location.href);
  if (reply.toast) same.toast?.replaceWith(reply.toast);
  return { ...same, succeeded: reply.succeeded, outdated, stayed: true };
}

function showReply(reply, fresh, { then, isAutosave }, focusedBefore, was) {
  const focused = document.activeElement;
  const hadStories = document.getElementById("story-list");
  board().querySelector(".issue-toast").replaceChildren();
  board().querySelector("[data-focus]")?.removeAttribute("data-focus");
  marked?.classList.remove("marked");
  morph(board(), fresh);
  history.replaceState(null, "", reply.url);
  // stories.js binds to the list once, when the page loads.
  if (!hadStories && document.getElementById("story-list")) location.reload();
  unsaved.restore();
  marked = null;
  // The focus stays where the editor has put it since, and in a field whose form was refused.
  const keepsFocus = isAutosave || focused !== focusedBefore || (reply.stayed && typing(focused));
  if (!then && keepsFocus && focused.isConnected && focused !== document.body) focused.focus({ preventScroll: true });
  else if (!isAutosave) settle(then, was);
  if (reply.outdated) tell(board().dataset.outdated, "bad");
}

const getVersion = (root) => root.querySelector("#plain [name=version]")?.value;

// A failure, or a reply that has a colleague's later change, is dropped. The next action reports either.
function scheduleChecks() {
  if (!board().querySelector("[data-skipped-checks]")) return;
  const { signal } = (checkController = new AbortController());
  setTimeout(async () => {
    const reply = await request(location.href, null, signal, "with-checks").catch(() => null);
    const fresh = reply?.page.getElementById("board");
    if (!fresh || signal.aborted || getVersion(fresh) !== getVersion(board())) return;
    reply.toast.dataset.keep = "";
    morph(board(), fresh);
    marked?.classList.add("marked");
    unsaved.restore();
  }, CHECK_DELAY);
}

// An action that waited for this editor's previous one applies to the version which that one produced.
function updateQueuedVersions(sent) {
  const version = getVersion(board());
  for (const [, body] of queued) {
    const isUnseen = body?.get("do") === "approve" && Number(version) !== Number(sent.get("version")) + 1;
    if (version && body?.has("version") && !isUnseen) body.set("version", version);
  }
}

async function load(url, body, options = {}) {
  if (busy) return queued.push([url, body, options]);
  if (body?.get("do") === "approve" && unsaved.besides(body) && !confirm(board().dataset.approveUnsaved)) return;
  if (options.isAutosave && options.form.isConnected) {
    if (!unsaved.isChanged(options.form)) return;
    unsaved.addInitialValues(options.form, body);
  }
  const focused = document.activeElement;
  const row = focused.closest(".issue-row");
  const was = row && { id: row.id, side: sideOf(row).id, index: rowsOf(sideOf(row)).indexOf(row) };
  busy = true;
  checkController?.abort();
  board().ariaBusy = "true";
  try {
    const reply = await exchange(url, body, options.saves);
    const fresh = reply.page.getElementById("board");
    if (fresh) {
      if (reply.succeeded) options.form?.closest("details")?.removeAttribute("open");
      if (reply.succeeded && options.form?.matches(".issue-question")) options.form.remove();
      // The keys work again only once the focus has left the field.
      if (reply.succeeded && body.get("do") === "trim") options.form.elements.count.blur();
      showReply(reply, fresh, options, focused, was);
      if (reply.succeeded) changedStoryList = options.reloadsStories;
      if (reply.succeeded) updateQueuedVersions(body);
      if (reply.succeeded && body.get("do") === "link") options.form.reset();
      if (reply.succeeded && options.reloadsStories) storyList.load();
    } else {
      held.length = 0;
      tell(explainFailure(reply), "bad");
    }
  } catch {
    held.length = 0;
    attempted.delete(options.form);
    tell(board().dataset.offline, "bad");
  } finally {
    busy = false;
    board().ariaBusy = null;
  }
  while (queued.length && !busy) load(...queued.shift());
  if (!busy) storyList.updateTicks();
  if (!busy) scheduleChecks();
  while (held.length && !busy) {
    const key = held.shift();
    const target = document.activeElement;
    if (typing(target) && key.length === 1) document.execCommand("insertText", false, key);
    else target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));
  }
}

function send(fields) {
  const body = new FormData(document.getElementById("plain"));
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  load(location.pathname + location.search, body, { reloadsStories: fields.do === "merge" });
}

function merge(row) {
  const first = marked;
  marked?.classList.remove("marked");
  marked = null;
  if (first === row) return;
  const [entry, other] = first?.dataset.entry ? [first, row] : [row, first];
  if (other && entry.dataset.entry) return send({ do: "merge", entry: entry.dataset.entry, story: other.dataset.story });
  marked = row;
  row.classList.add("marked");
  tell(board().dataset.mergeHint, "warn");
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("#board [data-live], #board .issue-toast form")) return;
  event.preventDefault();
  const data = new FormData(form, event.submitter);
  const action = form.getAttribute("action");
  // A part that was not redrawn holds an old version and token.
  const plain = form.matches("[data-live]") && document.getElementById("plain");
  for (const [name, value] of plain ? new FormData(plain) : []) if (data.has(name)) data.set(name, value);
  storyList.prepare(form, data);
  unsaved.addInitialValues(form, data);
  const isAutosave = form.matches("[data-autosave]");
  if (isAutosave) attempted.set(form, getTypedText(form));
  load(action === location.pathname ? action + location.search : action, data, {
    form,
    isAutosave,
    saves: event.submitter?.dataset.saves?.split(" ") ?? unsaved.namesInUse(form),
    reloadsStories: event.submitter?.matches(`[data-reloads-stories], [name=answer]${changedStoryList ? ", [name=decisions]" : ""}`),
  });
});

const getTypedText = (form) => [...form.querySelectorAll("textarea")].map((field) => field.value).join("\0");

document.addEventListener("input", ({ target, detail }) => detail !== "restored" && attempted.delete(target.form));

document.addEventListener("focusout", ({ target, relatedTarget }) => {
  const form = target.closest("[data-autosave]");
  if (!form || relatedTarget?.matches("[data-discard]")) return;
  if (unsaved.isChanged(form) && attempted.get(form) !== getTypedText(form)) form.requestSubmit();
});

function quoteSentence(sentence) {
  const field = sentence.closest(".issue-row").querySelector("[name=summary]");
  const separator = /[。！？”」]$/.test(field.value) && field.lang === "zh" ? "" : " ";
  field.value = (quoting === field.form ? field.value + separator : "") + sentence.dataset.sentence;
  quoting = field.form;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  field.form.requestSubmit();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("#board a[data-live]");
  if (link) {
    event.preventDefault();
    quoting = null;
    load(link.href, null, { then: link.dataset.then ?? `#${link.closest(".issue-row")?.id || "board"}` });
  } else if (event.target.matches("[data-sentence]") && getSelection().isCollapsed) {
    quoteSentence(event.target);
  } else if (event.target.matches(".issue-fix[href*='#']")) {
    document.body.dataset.tab = event.target.hash === "#stories" ? "stories" : "draft";
  } else if (event.target.closest("[data-dismiss]")) {
    board().querySelector(".issue-toast").replaceChildren();
  } else if (event.target.closest("[data-merge]")) {
    merge(event.target.closest(".issue-row"));
  }
});

document.addEventListener("toggle", (event) => {
  // One that opened to show unsaved text does not take the focus.
  if (event.target.hasAttribute("data-restored")) event.target.removeAttribute("data-restored");
  else if (event.target.open && board().contains(event.target)) {
    focusOn(event.target.querySelector("input:not([type=hidden]), textarea, a, button"));
  }
}, true);

function close(target) {
  const details = target.closest("details[open]");
  if (target.matches(".issue-field")) target.closest(".issue-row").focus();
  else if (details) {
    details.open = false;
    details.querySelector("summary").focus();
  } else if (board().querySelector("[data-close]")) board().querySelector("[data-close]").click();
  else if (marked) merge(marked);
  else target.blur();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key === "Enter") target.form?.querySelector("button:not([type=button])")?.click();
    return;
  }
  if (key === "Enter" && target.matches("[data-sentence]")) quoteSentence(target);
  else if (key === "Enter" && target.matches(".issue-field:not([data-markdown])")) close(target);
  else if (busy && !typing(target) && (key.length === 1 || key === "Escape")) held.push(key);
  else if (key === "Escape") close(target);
  else if (typing(target) || !["j", "k", "b"].includes(key)) return;
  else {
    const row = target.closest(".issue-row");
    const rows = rowsOf(sideOf(row));
    const other = board().querySelector(sideOf(row).id === "stories" ? "#draft" : "#stories");
    if (key === "b" && other) {
      document.body.dataset.tab = other.id;
      focusOn(lastFocused[other.id]?.isConnected ? lastFocused[other.id] : rowsOf(other)[0]);
    } else focusOn(rows[row ? rows.indexOf(row) + (key === "j" ? 1 : -1) : 0]);
  }
  event.preventDefault();
}, true);

document.addEventListener("focusin", (event) => {
  const row = event.target.closest?.(".issue-row");
  if (event.target.matches?.("#board [name=count]")) event.target.select();
  if (row) lastFocused[sideOf(row).id] = row;
});

document.addEventListener("dragstart", (event) => {
  dragged = event.target.closest?.("[draggable=true]")?.closest("[data-entry], [data-block]");
});

document.addEventListener("dragover", (event) => {
  if (dragged && event.target.closest?.("[data-section]")) event.preventDefault();
});

document.addEventListener("drop", (event) => {
  const section = event.target.closest?.("[data-section]");
  const [row, onto] = [dragged, event.target.closest?.("[data-entry], [data-block]")];
  dragged = null;
  if (!row || !section || row === onto) return;
  event.preventDefault();
  const { entry, block } = row.dataset;
  const place = Math.max(0, [...section.querySelectorAll("[data-entry], [data-block]")].indexOf(onto));
  if (block) send({ do: "move-block", block, section: section.dataset.section, place });
  else if (section.contains(row)) send({ do: "reorder", entry, place });
  else send({ do: "move", entry, section: section.dataset.section });
});

unsaved.restore();
settle();
