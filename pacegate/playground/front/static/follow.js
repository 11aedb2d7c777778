// Refreshes the conversation every second, without touching the comment form.
let shown = document.querySelector("#conversation").outerHTML;

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const html = document.hidden ? "" : await fetch(location.pathname).then((answer) => answer.text()).catch(() => "");
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("#conversation");
  const old = document.querySelector("#conversation");
  if (fresh && fresh.dataset.interactive !== old.dataset.interactive) location.assign("/");
  else if (fresh && fresh.outerHTML !== shown) {
    shown = fresh.outerHTML;
    old.replaceWith(fresh);
  }
}
