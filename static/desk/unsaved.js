// Keeps whatever is typed into a form on the board until it is saved or discarded, so no button, reload or login loses it.
// Each changed field is one item in localStorage, under the user, the issue or article, the entry or block, and its name.
// A form needs nothing for this. A button that saves only some of its form's fields lists them in data-saves.
const unsaved = (() => {
  const FIELDS = "#board form[method=post] :is(textarea, select, input:not([type=hidden], [type=file], [data-transient]))[name]";
  const prefix = `unsaved ${document.getElementById("board").dataset.owner} `;
  const fields = () => [...document.querySelectorAll(FIELDS)];
  const keys = () => Object.keys(localStorage).filter((key) => key.startsWith(prefix)).sort();
  const read = (key) => JSON.parse(localStorage.getItem(key));
  const write = (key, kept) => localStorage.setItem(key, JSON.stringify(kept));
  const copyOf = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

  const rowOf = (data) => ["entry", "block"].filter((name) => data.has(name)).map((name) => `${name}-${data.get(name)}`).join();
  const keyFor = (data, name) => `${prefix}${rowOf(data)} ${name}`;
  const keyOf = (field) => keyFor(new FormData(field.form), field.name);
  const isTicked = (field) => field.matches("[type=checkbox], [type=radio]");
  const ticked = (field, state) => [...field.form.elements].find((each) => each.name === field.name && each[state])?.value ?? "";
  const valueOf = (field) => (isTicked(field) ? ticked(field, "checked") : field.value);

  function storedValue(field) {
    if (isTicked(field)) return ticked(field, "defaultChecked");
    return field.options ? (field.querySelector("[selected]") ?? field.options[0]).value : field.defaultValue;
  }

  // What the person started from, which is older than the stored value if a colleague has saved since.
  const initialValue = (field) => field.dataset.initial ?? storedValue(field);

  function setValue(field, value) {
    if (isTicked(field)) field.checked = field.value === value;
    else if (field.value !== value) field.value = value;
    field.dispatchEvent(new CustomEvent("input", { bubbles: true, detail: "restored" }));
  }

  function describe(field) {
    const label = field.ariaLabel ?? field.labels[0]?.querySelector("span")?.innerText ?? field.labels[0]?.firstChild.data;
    const about = field.form.elements.headline?.defaultValue ?? field.closest(".issue-row")?.querySelector("h3")?.textContent;
    return [label?.trim(), about].filter(Boolean).join(" · ");
  }

  function remember(field) {
    if (valueOf(field) === storedValue(field)) {
      delete field.dataset.initial;
      return localStorage.removeItem(keyOf(field));
    }
    write(keyOf(field), {
      value: valueOf(field),
      initial: initialValue(field),
      // A tick is restored, but is not worth listing.
      text: isTicked(field) ? null : (field.selectedOptions?.[0].text ?? field.value),
      label: describe(field),
      row: rowOf(new FormData(field.form)),
      url: location.href,
    });
  }

  function offerToDiscard(node, discard) {
    node.querySelector("[data-discard]").addEventListener("click", () => {
      discard();
      node.remove();
    });
    return node;
  }

  function restoreField(field) {
    const kept = read(keyOf(field));
    if (!kept || kept.value === storedValue(field)) {
      delete field.dataset.initial;
      if (valueOf(field) !== storedValue(field)) setValue(field, storedValue(field));
      return localStorage.removeItem(keyOf(field));
    }
    field.dataset.initial = kept.initial;
    setValue(field, kept.value);
    field.closest("details")?.setAttribute("data-restored", "");
    field.closest("details")?.setAttribute("open", "");
    if (kept.text === null || field === document.activeElement) return;
    const note = offerToDiscard(copyOf("unsaved-note"), () => {
      setValue(field, storedValue(field));
      remember(field);
    });
    (field.closest(".desk-field, .issue-line") ?? field).after(note);
  }

  // Text whose form is closed, or has gone with its entry or with the approval.
  function list(key) {
    const [kept, card, item] = [read(key), document.getElementById("unsaved"), copyOf("unsaved-text")];
    item.querySelector("span").textContent = kept.label;
    Object.assign(item.querySelector("textarea"), { value: kept.text, ariaLabel: kept.label });
    const edit = kept.row === "block-new" ? kept.url : document.getElementById(kept.row)?.querySelector("a:is([data-key=e], [data-key=o])")?.href;
    if (edit) item.querySelector("a").href = edit;
    else item.querySelector("a").remove();
    card.append(offerToDiscard(item, () => {
      localStorage.removeItem(key);
      card.hidden = card.children.length <= 2;
    }));
    card.hidden = false;
  }

  const texts = () => keys().filter((key) => read(key).text !== null);

  document.addEventListener("input", ({ target, detail }) => {
    if (target.matches(FIELDS) && detail !== "restored") remember(target);
  });

  return {
    restore() {
      for (const note of document.querySelectorAll(".issue-unsaved")) note.remove();
      fields().forEach(restoreField);
      const shown = new Set(fields().map(keyOf));
      texts().filter((key) => !shown.has(key)).forEach(list);
    },

    // Lets the server save only the fields that this person changed.
    addInitialValues(form, data) {
      for (const field of fields().filter((each) => each.form === form)) {
        data.set(field.name, valueOf(field));
        data.set(`initial-${field.name}`, initialValue(field));
      }
    },

    // A field that the chosen kind of block hides is sent, but not saved.
    namesInUse: (form) => [...form.elements].filter((each) => each.type === "hidden" || each.offsetParent).map((each) => each.name),

    // What was typed while the request was on its way is still unsaved.
    saved(data, names = [...data.keys()]) {
      for (const name of names) {
        const [key, sent] = [keyFor(data, name), data.get(name)];
        const kept = read(key);
        if (kept?.value === sent) localStorage.removeItem(key);
        else if (kept?.initial === data.get(`initial-${name}`)) write(key, { ...kept, initial: sent });
      }
    },

    isChanged: (form) => fields().some((field) => field.form === form && valueOf(field) !== storedValue(field)),
    within: (selector) => fields().some((field) => field.closest(selector) && texts().includes(keyOf(field))),
    besides: (data) => texts().some((key) => ![...data.keys()].some((name) => keyFor(data, name) === key)),
  };
})();
