// Follows the logs of unfinished jobs, and reloads the page when one starts or ends. All else works without scripts.
const PAUSE = 2000;
const KEPT = `open:${location.pathname}`;

// Each section that folds, with a name that outlasts a reload.
const folds = () => [...document.querySelectorAll("section details")].map((each) => {
  return [each.id || `${each.closest("section").id} ${each.querySelector("summary").textContent}`, each];
});

// What is open stays open: the reader may be following the log of the job that has just ended.
function reload() {
  sessionStorage.setItem(KEPT, JSON.stringify(Object.fromEntries(folds().map(([name, each]) => [name, each.open]))));
  location.reload();
}

function reopen() {
  const kept = JSON.parse(sessionStorage.getItem(KEPT)) ?? {};
  sessionStorage.removeItem(KEPT);
  for (const [name, each] of folds()) each.open = kept[name] ?? each.open;
}

async function follow(section) {
  for (;;) {
    const job = document.hidden ? null : await fetch(section.dataset.follow).then((answer) => answer.json()).catch(() => null);
    if (job?.state && job.state !== section.dataset.state) return reload();
    if (job?.log) {
      show(section.querySelector("h2 small"), job.title);
      show(section.querySelector(".log pre"), job.log.tail);
    }
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
  }
}

// Appending leaves what the reader has selected alone.
function show(element, text) {
  const shown = element.textContent;
  if (!text.startsWith(shown)) element.textContent = text;
  else if (text !== shown) element.append(text.slice(shown.length));
}

document.querySelectorAll("[data-follow]").forEach(follow);
reopen();
