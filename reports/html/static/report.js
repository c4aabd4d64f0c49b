// Stepping through traces. Everything is in the page already; this only chooses what to show.
"use strict";

const root = document.documentElement;
root.classList.add("live");
const notice = document.querySelector(".missing");

class Stepper {
  constructor(element) {
    this.element = element;
    this.rows = [...element.querySelectorAll(".step")];
    this.last = this.rows.length - 1;
    this.loop = element.dataset.loop ? Number(element.dataset.loop) : null;
    this.panel = element.querySelector(".inspector");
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
      this.bringIntoView();
    } else if (plot) {
      const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse());
      this.go(clamp(Math.floor((x - plot.dataset.left) / plot.dataset.column), 0, this.last));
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
    use(this);
    this.bringIntoView();
    if (document.activeElement?.matches(".number")) row.querySelector(".number").focus({ preventScroll: true });
    remember(`#${row.id}`, "replaceState");
  }

  // The least scrolling that shows the selected row and, where it stands beside the chart, all of the panel.
  bringIntoView() {
    const style = getComputedStyle(this.panel);
    if (style.position === "sticky") {
      const [trace, height] = [this.element.getBoundingClientRect(), this.panel.offsetHeight];
      const [least, most] = [trace.top + height - clearSpace(this.panel).bottom, trace.bottom - height - parseFloat(style.top)];
      scrollBy(0, clamp(0, least, most));
    }
    uncover(this.rows[this.step]);
  }

  show(step) {
    notice.hidden = true;
    const all = (selector) => this.element.querySelectorAll(selector);
    this.step = this.slider.value = step;
    this.untouched = false;
    this.rows.forEach((row, number) => {
      row.classList.toggle("current", number === step);
      row.ariaCurrent = number === step ? "step" : null;
    });
    this.element.querySelector("output").value = `${step} of ${this.last}`;
    const words = this.rows[step].querySelector(".words").cloneNode(true);
    this.panel.querySelector(".selected").replaceChildren(...words.children);
    for (const look of all("[data-from]")) {
      look.hidden = step < Number(look.dataset.from) || step > Number(look.dataset.to);
      look.classList.toggle("fresh", step > 0 && step === Number(look.dataset.from));
    }
    for (const plot of all(".plot svg")) {
      plot.querySelector(".cursor").setAttribute("x", Number(plot.dataset.left) + step * plot.dataset.column);
    }
    for (const figure of all("[data-figures]")) figure.textContent = figure.dataset.figures.split(" ")[step];
  }

  // How much of the window its counterexample fills.
  get visibleHeight() {
    if (this.element.closest("details:not([open])")) return 0;
    const { top, bottom } = this.element.closest(".counterexample").getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0);
  }
}

function remember(fragment, method) {
  try {
    history[method](null, "", fragment);
  } catch {
    // A sandboxed preview may forbid it. Each step's number is still a link.
  }
}

// Where the limits cross, `most` wins.
function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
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

// The part of the window that no pinned bar hides from an element.
function clearSpace(element) {
  const heads = element.closest(".sequence")?.querySelector(".heads");
  const style = getComputedStyle(element);
  const sheet = heads && element.closest(".trace").querySelector(".inspector");
  const sheetHeight = sheet && getComputedStyle(sheet).position === "fixed" ? sheet.offsetHeight : 0;
  return {
    top: parseFloat(style.getPropertyValue("--top")) + (heads?.offsetHeight ?? 0),
    bottom: innerHeight - parseFloat(style.getPropertyValue("--foot")) - sheetHeight,
  };
}

function uncover(element) {
  const [box, clear] = [element.getBoundingClientRect(), clearSpace(element)];
  scrollBy(0, clamp(0, Math.ceil(box.bottom - clear.bottom), Math.floor(box.top - clear.top)));
}

const steppers = [...document.querySelectorAll(".trace")].map((element) => new Stepper(element));
let lastUsed = null;
let lastIndexLink = null;

// The trace that was last used while it is in sight, and otherwise the one that is most in sight.
function stepperInUse() {
  const inSight = steppers.filter((each) => each.visibleHeight > 0).sort((a, b) => b.visibleHeight - a.visibleHeight);
  return inSight.includes(lastUsed) ? lastUsed : inSight[0];
}

function showControls() {
  const inUse = stepperInUse();
  for (const each of steppers) each.element.classList.toggle("in-use", each === inUse);
}

function use(stepper) {
  lastUsed = stepper;
  showControls();
}

function focusOn(element) {
  if (!element.matches("a, summary")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

function follow(fragment) {
  const id = fragment.slice(1);
  const target = document.getElementById(id);
  notice.hidden = true;
  if (!target) return id && id !== "top" && explainMissing(id);
  reveal(target);
  const stepper = steppers.find((each) => each.rows.includes(target));
  target.scrollIntoView({ block: stepper ? "center" : "start" });
  focusOn(target.querySelector(":scope > :is(.number, summary)") ?? target);
  use(stepper ?? steppers.find((each) => target.contains(each.element)));
  stepper?.show(Number(target.dataset.step));
  stepper?.bringIntoView();
}

function explainMissing(id) {
  const [, anchor, step] = id.match(/^(.*)\.([^.]*)$/) ?? [];
  const stepper = steppers.find((each) => each.rows[0].id === `${anchor}.0`);
  if (stepper) follow(`#${stepper.rows[stepper.step].id}`);
  notice.textContent = stepper
    ? `There is no step ${step}: this trace ends at ${stepper.last}. Step ${stepper.step} is shown.`
    : `This report has nothing at #${id}.`;
  notice.hidden = false;
}

// Back to the link that led to a run, or failing that, to the first that does.
function returnFrom(run) {
  const links = [lastIndexLink, ...document.querySelectorAll("#_index a[href^='#']")];
  const link = links.find((each) => each?.offsetParent && run.contains(document.getElementById(each.hash.slice(1))));
  if (!link) return;
  link.scrollIntoView({ block: "center" });
  focusOn(link);
}

const KEYS = { ArrowRight: "next", j: "next", ArrowLeft: "previous", k: "previous", Home: "first", End: "last" };

addEventListener("keydown", (event) => {
  const where = KEYS[event.key];
  if (!where || hasModifier(event)) return;
  const stepper = stepperInUse();
  // Home and End scroll the page, until the reader has begun to step.
  if (!stepper || (["Home", "End"].includes(event.key) && stepper !== lastUsed)) return;
  event.preventDefault();
  stepper.move(where);
});

for (const type of ["pointerdown", "focusin"]) {
  addEventListener(type, (event) => (lastUsed = steppers.find((each) => each.element.contains(event.target))));
}
for (const type of ["scroll", "resize", "toggle"]) addEventListener(type, showControls, { capture: true });

// A browser takes what lies under a pinned bar to be in view already.
addEventListener("focusin", ({ target }) => {
  const pinnedOrLarge = ".controls *, .inspector, .inspector *, .run > summary, .back, [tabindex]";
  if (target.matches(":focus-visible") && !target.matches(pinnedOrLarge)) uncover(target);
});

addEventListener("hashchange", () => follow(location.hash));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.defaultPrevented || hasModifier(event)) return;
  // The browser's own jump would come after ours, and undo it.
  event.preventDefault();
  if (link.closest("#_index")) lastIndexLink = link;
  remember(link.hash, "pushState");
  follow(link.hash);
  if (link.matches(".back")) returnFrom(link.closest(".run"));
});
showControls();
// The browser makes its own jump to the fragment while the page loads.
follow(location.hash);
addEventListener("load", () => follow(location.hash));

document.querySelector(".theme").addEventListener("click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
});
