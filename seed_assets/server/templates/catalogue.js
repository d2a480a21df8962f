// Every page works without this: it keeps progress live, and asks before what cannot be undone.

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

let pressed = false;
document.addEventListener("pointerdown", () => (pressed = true));
for (const end of ["pointerup", "pointercancel"]) document.addEventListener(end, () => (pressed = false));

async function refresh() {
  const parts = document.querySelectorAll("[data-live]");
  if (!parts.length) return;
  if (!document.hidden) {
    let live = false;
    try {
      const reply = await fetch(location.pathname);
      if (reply.status === 401) return location.reload();
      const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
      for (const part of parts) {
        const next = fresh.getElementById(part.id);
        // Replacing a button between press and release would swallow the click.
        if (!pressed && !next.isEqualNode(part)) part.replaceWith(next);
      }
      live = true;
    } catch {
      // The note below says so, and the next try may succeed.
    }
    document.getElementById("offline").hidden = live;
  }
  setTimeout(refresh, 1500);
}
setTimeout(refresh, 1000);
