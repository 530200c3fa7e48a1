const REST_EVERY = 100;
const FIXATION_MS = [300, 800];
const element = (id) => document.getElementById(id);
const clamp = (value) => Math.min(1, Math.max(0, value));

function show(id) {
  for (const screen of document.querySelectorAll(".screen")) screen.hidden = screen.id !== id;
}

function pause(title, text) {
  element("pause-title").textContent = title;
  element("pause-text").textContent = text;
  show("pause");
  element("continue").focus();
  return new Promise((resolve) => (element("continue").onclick = resolve));
}

// The server ignores an answer that it has already, so any step can be tried again.
async function persistently(step) {
  for (;;) {
    try {
      return await step();
    } catch {
      await pause("The study is not responding", "Your earlier answers are saved. Please tell the experimenter, then continue.");
    }
  }
}

function post(route, body) {
  return persistently(async () => {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(route, { method: "POST", headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(response.statusText);
    return response.json();
  });
}

// The image is ready before the cross appears, so loading never lengthens the fixation.
async function present(number) {
  const image = await persistently(async () => {
    show(null);
    const loading = Object.assign(new Image(), { src: `images/${number}`, alt: "The image to rate", draggable: false });
    await loading.decode();
    return loading;
  });
  element("stage").replaceChildren(image);
  show("fixation");
  const [shortest, longest] = FIXATION_MS;
  await new Promise((resolve) => setTimeout(resolve, shortest + Math.random() * (longest - shortest)));
  show("trial");
}

// No marker shows at first, since a starting position would anchor the answer.
function rating() {
  const [scale, marker] = [element("scale"), element("marker")];
  let value = null;
  const mark = (position) => {
    value = clamp(position);
    marker.hidden = false;
    marker.style.left = `${100 * value}%`;
    scale.setAttribute("aria-valuenow", value.toFixed(2));
  };
  const point = (event) => {
    const { left, width } = scale.getBoundingClientRect();
    mark((event.clientX - left) / width);
  };
  marker.hidden = true;
  scale.removeAttribute("aria-valuenow");
  scale.focus();
  return new Promise((resolve) => {
    scale.onpointermove = point;
    scale.onclick = (event) => {
      point(event);
      resolve(value);
    };
    document.onkeydown = (event) => {
      const step = { ArrowLeft: -0.02, ArrowRight: 0.02, Home: -1, End: 1 }[event.key];
      if (step) mark((value ?? 0.5) + step);
      if (event.key === "Enter" && value !== null) resolve(value);
    };
  });
}

async function run(rater) {
  let trial = await post("api/start", { rater });
  if (trial.position > 0 && trial.image !== null) {
    await pause(`Welcome back, ${rater}`, `You have rated ${trial.position} of ${trial.total} images.`);
  }
  while (trial.image !== null) {
    await present(trial.image);
    const onset = performance.now();
    const answer = { rater, position: trial.position, rating: await rating(), response_ms: performance.now() - onset };
    show(null);
    trial = await post("api/answer", answer);
    if (trial.image !== null && trial.position % REST_EVERY === 0) {
      await pause("Time for a rest", `You have rated ${trial.position} of ${trial.total} images. Rest for as long as you like.`);
    }
  }
  // The next participant at this computer starts afresh.
  sessionStorage.removeItem("rater");
  show("done");
}

element("welcome").onsubmit = (event) => {
  event.preventDefault();
  show(null);
  sessionStorage.setItem("rater", element("rater").value.trim());
  run(sessionStorage.getItem("rater"));
};
if (sessionStorage.getItem("rater")) run(sessionStorage.getItem("rater"));
