// Refreshes the conversation every second. It leaves alone the comment form, each part that has not changed, and what
// the visitor has opened or closed, also across the reload that follows a comment or a push.
const KEPT = `open:${location.pathname}`;
const conversation = document.querySelector("#conversation");
const asServed = new WeakMap([...conversation.children].map((part) => [part, part.outerHTML]));
const chosen = JSON.parse(sessionStorage.getItem(KEPT)) ?? {};

function nameOf(fold) {
  const comment = fold.closest(".comment") ?? conversation;
  return `${comment.id} ${[...comment.querySelectorAll("details")].indexOf(fold)}`;
}

function applyChoices() {
  for (const fold of conversation.querySelectorAll("details")) fold.open = chosen[nameOf(fold)] ?? fold.open;
}

function show(fresh) {
  const old = [...conversation.children];
  const parts = [...fresh.children].map((part) => {
    asServed.set(part, part.outerHTML);
    const same = old.findIndex((each) => asServed.get(each) === asServed.get(part));
    return same < 0 ? part : old.splice(same, 1)[0];
  });
  for (const part of old) part.remove();
  parts.forEach((part, at) => conversation.children[at] === part || conversation.insertBefore(part, conversation.children[at] ?? null));
  if (old.length) applyChoices();
  for (const button of document.querySelectorAll("button[name=push]")) button.hidden = fresh.dataset.state !== "open";
}

conversation.addEventListener("click", (event) => {
  const fold = event.target.closest("summary")?.parentElement;
  if (!fold) return;
  const comment = fold.closest(".comment");
  if (comment) chosen[nameOf(comment)] = true; // it stays open around this fold, even once it is outdated
  chosen[nameOf(fold)] = !fold.open;
  sessionStorage.setItem(KEPT, JSON.stringify(chosen));
});
applyChoices();

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const html = document.hidden ? "" : await fetch(location.pathname).then((answer) => answer.text()).catch(() => "");
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("#conversation");
  if (fresh && fresh.dataset.interactive !== conversation.dataset.interactive) location.assign("/");
  else if (fresh) show(fresh);
}
