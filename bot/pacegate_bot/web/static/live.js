// Follows the logs of unfinished jobs, and reloads the page when one starts or ends. All else works without scripts.
const PAUSE = 2000;

async function follow(section) {
  for (;;) {
    const job = document.hidden ? null : await fetch(section.dataset.follow).then((answer) => answer.json()).catch(() => null);
    if (job?.state && job.state !== section.dataset.state) return location.reload();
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
