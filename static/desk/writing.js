// Gives each textarea[data-markdown] a toolbar, keys, and a paste that keeps links, bold, italics and lists.
// It also keeps the issue editor's inbox preview in step with what is typed.
(() => {
  const FIELD = "textarea[data-markdown]";
  const ADDRESS = /^(https?:\/\/|mailto:)\S+$/i;
  const selected = (field) => field.value.slice(field.selectionStart, field.selectionEnd);
  const link = (words, url) => `[${words}](${url.replaceAll("(", "%28").replaceAll(")", "%29").replaceAll(" ", "%20")})`;

  // execCommand is the only way to change a field that the browser's own undo can take back.
  function insert(field, text) {
    field.focus();
    document.execCommand("insertText", false, text);
  }

  // Markdown wants its marks against the words, so spaces stay outside them.
  const around = (text, wrap) => text.replace(/\S(.*\S)?/g, wrap);

  function toggleMark(field, mark) {
    const [text, start, end] = [selected(field), field.selectionStart, field.selectionEnd];
    const stars = Math.min(field.value.slice(0, start).match(/\**$/)[0].length, field.value.slice(end).match(/^\**/)[0].length);
    if (text && (stars === mark.length || stars === 3)) {
      field.setSelectionRange(start - mark.length, end + mark.length);
      insert(field, text);
      return field.setSelectionRange(start - mark.length, end - mark.length);
    }
    insert(field, text.trim() ? around(text, (words) => mark + words + mark) : text + mark + mark);
    if (!text.trim()) field.setSelectionRange(end + mark.length, end + mark.length);
    else if (text === text.trim() && !text.includes("\n")) field.setSelectionRange(start + mark.length, end + mark.length);
  }

  function addLink(field) {
    const [text, start] = [selected(field), field.selectionStart];
    if (ADDRESS.test(text)) {
      insert(field, link("", text));
      return field.setSelectionRange(start + 1, start + 1);
    }
    insert(field, link(text, "https://"));
    if (text) field.setSelectionRange(start + text.length + 3, field.selectionEnd - 1);
    else field.setSelectionRange(start + 1, start + 1);
  }

  function makeList(field, marker) {
    const start = field.value.slice(0, field.selectionStart).lastIndexOf("\n") + 1;
    field.setSelectionRange(start, field.selectionEnd);
    const lines = selected(field).split("\n").map((line, index) => marker(index + 1) + line.replace(/^(-|\d+\.) /, ""));
    insert(field, lines.join("\n"));
  }

  const FORMATS = {
    bold: (field) => toggleMark(field, "**"),
    italic: (field) => toggleMark(field, "*"),
    link: addLink,
    bullets: (field) => makeList(field, () => "- "),
    numbers: (field) => makeList(field, (number) => `${number}. `),
  };

  // `within` has the marks of the node's ancestors. Google Docs marks bold and italics by style, and wraps all in a <b>.
  function toMarkdown(node, within = {}) {
    if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/\s+/g, " ").replace(/[\\*_[\]<]/g, "\\$&");
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches("style, script, title")) return "";
    if (node.matches("br")) return "\n";
    const style = node.getAttribute("style") ?? "";
    const weight = style.match(/(?:^|[\s;])font-weight:\s*(\w+)/)?.[1];
    const inline = node.matches("b, strong, i, em, span, a");
    const bold = inline && !within.bold && (weight ? weight === "bold" || weight >= 600 : node.matches("b, strong"));
    const italic = inline && !within.italic && (node.matches("i, em") || /font-style:\s*italic/.test(style));
    const marks = { bold: bold || within.bold, italic: italic || within.italic };
    let text = [...node.childNodes].map((child) => toMarkdown(child, marks)).join("");
    const mark = (bold ? "**" : "") + (italic ? "*" : "");
    text = around(text, (words) => mark + words + mark);
    const url = node.getAttribute("href") ?? "";
    if (node.matches("a") && /^(https?:|mailto:)/i.test(url)) return around(text, (words) => link(words, url));
    if (node.matches("li")) {
      const marker = node.matches("ol > li") ? `${[...node.parentNode.children].indexOf(node) + 1}. ` : "- ";
      return `${marker}${text.trim().replace(/\s*\n\s*/g, "\n\t")}\n`;
    }
    if (node.matches("td, th")) return `${text} `;
    return node.matches("p, div, section, ul, ol, blockquote, tr, h1, h2, h3, h4, h5, h6") ? `\n\n${text}\n\n` : text;
  }

  document.addEventListener("paste", (event) => {
    const field = event.target;
    if (!field.matches?.(FIELD)) return;
    const plain = event.clipboardData.getData("text/plain").trim();
    const { body } = new DOMParser().parseFromString(event.clipboardData.getData("text/html"), "text/html");
    if (ADDRESS.test(plain) && selected(field).trim() && !/^https?:/.test(selected(field))) {
      insert(field, around(selected(field), (words) => link(words, plain)));
    } else if (!ADDRESS.test(plain) && body.querySelector("a[href], b, strong, i, em, li, [style*='font-weight:700']")) {
      insert(field, toMarkdown(body).replace(/ *\n */g, "\n").replace(/\n{3,}/g, "\n\n").replaceAll("\t", "   ").trim());
    } else return;
    event.preventDefault();
  });

  document.addEventListener("keydown", (event) => {
    const format = { b: "bold", i: "italic", k: "link" }[event.key];
    if (!format || !(event.ctrlKey || event.metaKey) || event.altKey || !event.target.matches?.(FIELD)) return;
    event.preventDefault();
    event.stopPropagation();
    FORMATS[format](event.target);
  }, true);

  // The field keeps its focus and selection while a toolbar button is pressed.
  document.addEventListener("mousedown", (event) => event.target.closest("[data-format]") && event.preventDefault());

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-format]");
    if (!button) return;
    event.preventDefault();
    FORMATS[button.dataset.format](button.parentNode.nextElementSibling);
  });

  document.addEventListener("input", ({ target }) => {
    const shown = target.closest(".issue-inbox")?.querySelector(`[data-shows="${target.name}"]`);
    if (shown) shown.textContent = target.value.trim() || target.placeholder;
  });

  function addToolbars() {
    for (const field of document.querySelectorAll(`${FIELD}:not(.writing-toolbar + *)`)) {
      field.before(document.getElementById("writing-toolbar").content.cloneNode(true));
    }
  }

  addToolbars();
  new MutationObserver(addToolbars).observe(document.body, { childList: true, subtree: true });
})();
