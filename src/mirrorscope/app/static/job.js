// A job's progress, and the job that writes copies.
import { ask, attempt, button, cautions, code, fill, h, number, skipped } from "./parts.js";

const POLL_MS = 250;

// Shows the run's job in `place` until it ends, and gives the run as it is then.
export async function follow(run, place, signal) {
  const [step, bar] = [h("span.grow"), h("progress", { "aria-label": "Progress" })];
  const cancel = button("Cancel", attempt(() => {
    cancel.textContent = "Cancelling…";
    return ask(`runs/${run.id}/cancel`, {});
  }));
  fill(place, bar, h("div.row", step, cancel));
  while (run.progress) {
    const { done, total } = run.progress;
    step.textContent = run.progress.step + (total ? `: ${number(done)}\u00a0of\u00a0${number(total)}` : "…");
    if (done < total) bar.value = done / total;
    else bar.removeAttribute("value");
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    signal.throwIfAborted();
    run = await ask(`runs/${run.id}`);
  }
  return run;
}

// `ready` resolves once every edit has been saved.
export function copiesPanel({ run, signal, title, about, label, other, ready }) {
  const out = h("input.grow", { id: "out", value: run.out, required: true, spellcheck: "false" });
  const write = h("button.primary", label);
  const status = h("div.outcome", { role: "status" });

  async function watch(started) {
    write.disabled = true;
    try {
      const ended = started.progress ? await follow(started, status, signal) : started;
      const { written, problem } = ended;
      if (!problem) out.value = ended.out;
      fill(status, problem ? cautions([problem]) : written && [
        h("p.done", h("b", "Last written: "), written.lines.join(" ")),
        skipped(written.skipped, "had a problem"),
        code(written.command, "command for the copies"),
      ]);
    } catch (error) {
      fill(status, cautions([error.message]));
    }
    write.disabled = false;
  }

  const submit = attempt(async () => {
    await ready();
    await watch(await ask(`runs/${run.id}/copies`, { out: out.value }));
  });
  watch(run);
  return h("section.panel", h("h2", title), h("p", about),
    h("form", { onsubmit: submit }, h("label", { for: "out" }, "Folder for the copies"), h("div.row", out, write, other)), status);
}
