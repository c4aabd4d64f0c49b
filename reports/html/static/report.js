// Stepping through traces. Everything is in the page already; this only chooses what to show.
"use strict";

const root = document.documentElement;
root.classList.add("live");

class Stepper {
  constructor(element) {
    this.element = element;
    this.rows = [...element.querySelectorAll(".step")];
    this.last = this.rows.length - 1;
    this.loop = element.dataset.loop ? Number(element.dataset.loop) : null;
    this.slider = element.querySelector("input");
    this.slider.addEventListener("input", () => this.go(Number(this.slider.value)));
    element.addEventListener("click", (event) => this.click(event));
    this.show(Number(element.dataset.opens ?? this.rows.findLastIndex(isUnfolded)));
    this.untouched = true;
  }

  click(event) {
    const within = (selector) => event.target.closest(selector);
    const [button, sheet, plot, row] = ["[data-go]", ".sheet", ".plot svg", ".step"].map(within);
    if (button) {
      this.move(button.dataset.go);
    } else if (sheet) {
      sheet.setAttribute("aria-expanded", sheet.getAttribute("aria-expanded") === "false");
    } else if (plot) {
      const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse());
      this.go(Math.min(Math.max(Math.floor((x - plot.dataset.left) / plot.dataset.column), 0), this.last));
    } else if (row && !hasModifier(event)) {
      event.preventDefault();
      this.go(Number(row.dataset.step));
    }
  }

  // Closed folds are passed over, and the end of a cycle leads back to its start. The page opens at the ending, to
  // show what is broken, so a first move forward begins the story.
  move(where) {
    const open = this.rows.flatMap((row, number) => (isUnfolded(row) ? [number] : []));
    const again = this.loop === null ? undefined : open.find((number) => number >= this.loop);
    const targets = {
      first: 0,
      last: open.at(-1),
      previous: open.findLast((number) => number < this.step),
      next: open.find((number) => number > (this.untouched ? 0 : this.step)) ?? again,
    };
    this.go(targets[where] ?? this.step);
  }

  go(step) {
    const row = this.rows[step];
    reveal(row);
    this.show(step);
    row.scrollIntoView({ block: "nearest" });
    if (document.activeElement?.matches(".number")) row.querySelector(".number").focus({ preventScroll: true });
    try {
      history.replaceState(null, "", `#${row.id}`);
    } catch {
      // A sandboxed preview may forbid it. Each step's number is still a link.
    }
  }

  show(step) {
    const all = (selector) => this.element.querySelectorAll(selector);
    this.step = this.slider.value = step;
    this.untouched = false;
    this.rows.forEach((row, number) => {
      row.classList.toggle("current", number === step);
      row.ariaCurrent = number === step ? "step" : null;
    });
    this.element.querySelector("output").value = `${step} of ${this.last}`;
    const words = this.rows[step].querySelector(".words").cloneNode(true);
    this.element.querySelector(".selected").replaceChildren(...words.children);
    for (const look of all("[data-from]")) {
      look.hidden = step < Number(look.dataset.from) || step > Number(look.dataset.to);
      look.classList.toggle("fresh", step > 0 && step === Number(look.dataset.from));
    }
    for (const plot of all(".plot svg")) {
      plot.querySelector(".cursor").setAttribute("x", Number(plot.dataset.left) + step * plot.dataset.column);
    }
    for (const figure of all("[data-figures]")) figure.textContent = figure.dataset.figures.split(" ")[step];
  }

  // How much of the window it fills.
  get visibleHeight() {
    if (this.element.closest("details:not([open])")) return 0;
    const { top, bottom } = this.element.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0);
  }
}

function isUnfolded(row) {
  return !row.closest(".fold:not([open])");
}

function hasModifier(event) {
  return event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
}

function reveal(element) {
  for (let each = element; each; each = each.parentElement) {
    if (each instanceof HTMLDetailsElement) each.open = true;
  }
}

const steppers = [...document.querySelectorAll(".trace")].map((element) => new Stepper(element));
let lastUsed = null;

function follow(fragment) {
  const target = document.getElementById(fragment.slice(1));
  if (!target) return;
  reveal(target);
  const stepper = steppers.find((each) => each.rows.includes(target));
  stepper?.show(Number(target.dataset.step));
  lastUsed = stepper ?? steppers.find((each) => target.contains(each.element));
  target.scrollIntoView({ block: stepper ? "center" : "start" });
}

// The keys move the trace that was last used while it is in sight, and otherwise the one that is most in sight.
function stepperForKeys() {
  const inSight = steppers.filter((each) => each.visibleHeight > 0).sort((a, b) => b.visibleHeight - a.visibleHeight);
  return inSight.includes(lastUsed) ? lastUsed : inSight[0];
}

const KEYS = { ArrowRight: "next", j: "next", ArrowLeft: "previous", k: "previous", Home: "first", End: "last" };

addEventListener("keydown", (event) => {
  const where = KEYS[event.key];
  if (!where || hasModifier(event)) return;
  const stepper = stepperForKeys();
  // Home and End scroll the page, until the reader has begun to step.
  if (!stepper || (["Home", "End"].includes(event.key) && stepper !== lastUsed)) return;
  event.preventDefault();
  lastUsed = stepper;
  stepper.move(where);
});

for (const type of ["pointerdown", "focusin"]) {
  addEventListener(type, (event) => (lastUsed = steppers.find((each) => each.element.contains(event.target))));
}

addEventListener("hashchange", () => follow(location.hash));
addEventListener("click", (event) => {
  // A link to the fragment that is already in the address bar raises no `hashchange`.
  const link = event.target.closest("a[href^='#']");
  if (link?.hash === location.hash && !event.defaultPrevented && !hasModifier(event)) follow(link.hash);
});
follow(location.hash);

document.querySelector(".theme").addEventListener("click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
});
